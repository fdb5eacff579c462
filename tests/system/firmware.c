/* Runs the RTU's C driver on a VexRiscv core. `system.py` defines where things are. */

#include "kinray_rtu.h"

#define TEXT(value) #value
#define QUOTED(value) TEXT(value)
#define AT(name) ((void *)(uintptr_t)(MAIN_RAM + name##_AT))
#define ADDRESS(name) ((uint64_t)MAIN_RAM + name##_AT)
#define COUNT (RAYS_BYTES / sizeof(kinray_rtu_ray))

__asm__(".text\n.globl _start\n_start: li sp, " QUOTED(STACK) "\ncall main");

void *memset(void *start, int value, size_t count) {
    for (volatile char *byte = start; count--;) *byte++ = (char)value;
    return start;
}

static void put(char letter) { *(volatile uint32_t *)CONSOLE = (uint8_t)letter; }

static void print(const char *text) {
    while (*text) put(*text++);
}

static void print_number(uint32_t number, const char *text) {
    if (number > 9) print_number(number / 10, "");
    put((char)('0' + number % 10));
    print(text);
}

static void demand(bool holds, const char *failure) {
    if (holds) return;
    print(failure);
    put(0);
}

static void check(kinray_rtu_status status) { demand(status == KINRAY_RTU_OK, kinray_rtu_message(status)); }

/* VexRiscv's own registers of interrupts: the mask, and those that are raised and not masked. */
static bool is_interrupted(void) {
    uint32_t pending;
    __asm__ volatile("csrw 0xbc0, %1\ncsrr %0, 0xfc0" : "=r"(pending) : "r"(1u << RTU_INTERRUPT));
    return pending != 0;
}

static void flush_data_cache(void) { __asm__ volatile(".word 0x500f" ::: "memory"); }

static void cast_by_dma(kinray_rtu *rtu) {
    check(kinray_rtu_start(rtu, AT(RAYS), COUNT, ADDRESS(RAYS), ADDRESS(HITS)));
    demand(!is_interrupted(), "the interrupt came too soon");
    while (!is_interrupted()) {}
    check(kinray_rtu_finish(rtu));
    demand(!is_interrupted(), "the interrupt stays");
    flush_data_cache();

    const uint32_t *words = AT(HITS), *wanted = AT(WANTED);
    demand(COUNT * rtu->hit_bytes == WANTED_BYTES, "the hits have another size");
    for (size_t word = 0; word < WANTED_BYTES / 4; word++) demand(words[word] == wanted[word], "a hit differs");
    uint32_t hits = 0;
    for (size_t ray = 0; ray < COUNT; ray++)
        hits += kinray_rtu_outcome((const void *)(words + ray * rtu->hit_bytes / 4)) == KINRAY_RTU_OUTCOME_HIT;
    demand(hits > COUNT / 4, "few rays hit");
    print_number(COUNT, " rays by DMA have software's bits: ");
    print_number(hits, " hits, ");
    print_number(rtu->registers[KINRAY_RTU_MISSES / 4], " nodes from SDRAM, ");
    print_number(rtu->registers[KINRAY_RTU_CLOCKS / 4], " clocks\n");
}

/* A sensor that is not turned gives the distance of a ray with the same origin and direction. */
static void scan(kinray_rtu *rtu) {
    const kinray_rtu_ray *rays = AT(RAYS);
    const uint32_t *wanted = AT(WANTED);
    static const float one = 1;
    for (size_t index = 0; index < 8; index++) {
        const kinray_rtu_ray *ray = rays + index;
        float pose[12] = {[9] = ray->origin[0], ray->origin[1], ray->origin[2]};
        pose[0] = pose[4] = pose[8] = one;
        union {
            float distance;
            uint32_t bits;
        } found;
        check(kinray_rtu_set_beams(rtu, ray->direction, 1));
        check(kinray_rtu_scan(rtu, pose, ray->near, ray->far, &found.distance));
        demand(found.bits == wanted[index * rtu->hit_bytes / 4 + 1], "a scan differs");
    }
}

int main(void) {
    kinray_rtu rtu;
    check(kinray_rtu_open(&rtu, (void *)RTU_BASE));
    check(kinray_rtu_load(&rtu, AT(SMALL), SMALL_BYTES, ADDRESS(SMALL)));
    check(kinray_rtu_attach(&rtu, AT(TERRAIN), TERRAIN_BYTES, ADDRESS(TERRAIN)));
    cast_by_dma(&rtu);
    scan(&rtu);
    print("PASS\n");
    put(0);
    return 0;
}
