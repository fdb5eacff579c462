// Lets Rust drive a Verilator model through a C interface. KINRAY_PORTS(PORT) lists the model's ports.

#include <cstddef>
#include <cstdint>
#include <memory>

#include "Vmodel.h"
#include "ports.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

struct Harness {
    VerilatedContext context;
    std::unique_ptr<Vmodel> model;
#if VM_TRACE
    VerilatedVcdC waveform;
#endif

    void settle() {
        model->eval();
#if VM_TRACE
        waveform.dump(context.time());
#endif
    }
};

extern "C" {

// Returns null if the waveform cannot be written.
Harness* kinray_open(const char* waveform) {
    auto harness = std::make_unique<Harness>();
    // Registers start at random, the same on every run, so that a missing reset shows.
    harness->context.randReset(2);
    harness->context.randSeed(1);
    harness->context.traceEverOn(waveform != nullptr);
    harness->model = std::make_unique<Vmodel>(&harness->context);
#if VM_TRACE
    harness->model->trace(&harness->waveform, 99);
    harness->waveform.open(waveform);
    if (!harness->waveform.isOpen()) return nullptr;
#endif
    return harness.release();
}

void kinray_close(Harness* harness) {
    harness->model->final();
    delete harness;
}

// Where a port's value lies, and its size in bytes.
void* kinray_port(Harness* harness, size_t index, size_t* size) {
    size_t next = 0;
#define PORT(name) \
    if (index == next++) return *size = sizeof harness->model->name, &harness->model->name;
    KINRAY_PORTS(PORT)
    return nullptr;
}

// Half a clock: sets the clock pin and lets the logic settle.
void kinray_clock(Harness* harness, bool level) {
    harness->context.timeInc(1);
    harness->model->KINRAY_CLOCK = level;
    harness->settle();
}
}
