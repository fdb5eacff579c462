/* The C driver on a UIO device that is a plain file: `driver NODES`. `tests/system` runs it on the Verilog. */

#undef NDEBUG
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "kinray_rtu_uio.h"

int main(int count, char **arguments) {
    static unsigned char file[1 << 16];
    assert(count == 2);
    size_t bytes = fread(file, 1, sizeof file, fopen(arguments[1], "rb"));

    kinray_rtu_uio uio;
    assert(kinray_rtu_uio_open(&uio, "uio7") == KINRAY_RTU_SYSTEM && errno == ENOENT);
    assert(kinray_rtu_uio_open(&uio, "uio0") == KINRAY_RTU_OK);
    assert(uio.memory_address == 0x830000000 && uio.memory_bytes == 0x10000 && uio.rtu.is_fixed_point);
    kinray_rtu *rtu = &uio.rtu;
    volatile uint32_t *registers = rtu->registers;

    assert(kinray_rtu_load(rtu, file, bytes - 64, 0) == KINRAY_RTU_BAD_FILE);
    assert(kinray_rtu_load(rtu, file, bytes, 32) == KINRAY_RTU_BAD_ADDRESS);
    file[200] ^= 1;
    assert(kinray_rtu_load(rtu, file, bytes, 0) == KINRAY_RTU_BAD_FILE);
    file[200] ^= 1;
    assert(kinray_rtu_load(rtu, file, bytes, uio.memory_address) == KINRAY_RTU_OK);
    assert(registers[KINRAY_RTU_NODE_COUNT / 4] == bytes / 64 - 1);
    assert(registers[KINRAY_RTU_NODE_BASE / 4] == 0x30000040 && registers[KINRAY_RTU_NODE_BASE / 4 + 1] == 8);

    kinray_rtu_ray ray = kinray_rtu_ray_from((float[]){0, -1e6f, 0}, (float[]){0, 1, 0});
    assert(kinray_rtu_start(rtu, &ray, 1, 64, 128) == KINRAY_RTU_OUT_OF_REACH);
    ray.origin[1] = -10;
    assert(kinray_rtu_start(rtu, &ray, 1, 64, 128) == KINRAY_RTU_OK);
    assert(kinray_rtu_uio_finish(&uio, 10) == KINRAY_RTU_OK);
    registers[KINRAY_RTU_DMA_ERRORS / 4] = KINRAY_RTU_DMA_ERROR_CANDIDATE;
    assert(kinray_rtu_uio_finish(&uio, 10) == KINRAY_RTU_MET_SHAPE);
    assert(kinray_rtu_set_beams(rtu, (float[]){0, NAN, 1}, 1) == KINRAY_RTU_BAD_NUMBER);

    registers[KINRAY_RTU_STATUS / 4] = KINRAY_RTU_STATUS_DMA;
    rtu->patience = 100;
    assert(kinray_rtu_finish(rtu) == KINRAY_RTU_TIMEOUT);
    kinray_rtu_uio_close(&uio);
}
