/* kinray's ray tracing unit as a UIO device of Linux. SPDX-License-Identifier: MIT OR Apache-2.0 */

#define _POSIX_C_SOURCE 200809L

#include "kinray_rtu_uio.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* Where /dev and /sys are. */
#ifndef KINRAY_RTU_UIO_ROOT
#define KINRAY_RTU_UIO_ROOT ""
#endif

static bool read_attribute(const char *name, const char *attribute, uint64_t *value) {
    char path[4096];
    snprintf(path, sizeof path, KINRAY_RTU_UIO_ROOT "/sys/class/uio/%s/maps/map1/%s", name, attribute);
    FILE *file = fopen(path, "r");
    if (!file) return false;
    bool is_read = fscanf(file, "%" SCNx64, value) == 1;
    fclose(file);
    if (!is_read) errno = EINVAL;
    return is_read;
}

/* UIO chooses a map by an offset of so many pages. */
static void *map(int device, int index, size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, device, index * sysconf(_SC_PAGESIZE));
    return start == MAP_FAILED ? NULL : start;
}

kinray_rtu_status kinray_rtu_uio_open(kinray_rtu_uio *uio, const char *name) {
    char path[4096];
    uint64_t bytes;
    *uio = (kinray_rtu_uio){.device = -1};
    if (!read_attribute(name, "addr", &uio->memory_address) || !read_attribute(name, "size", &bytes))
        return KINRAY_RTU_SYSTEM;
    snprintf(path, sizeof path, KINRAY_RTU_UIO_ROOT "/dev/%s", name);
    uio->device = open(path, O_RDWR | O_CLOEXEC);
    if (uio->device < 0) return KINRAY_RTU_SYSTEM;
    uio->memory_bytes = (size_t)bytes;
    uio->memory = map(uio->device, 1, uio->memory_bytes);
    void *registers = uio->memory ? map(uio->device, 0, KINRAY_RTU_PORT_BYTES) : NULL;
    kinray_rtu_status status = registers ? kinray_rtu_open(&uio->rtu, registers) : KINRAY_RTU_SYSTEM;
    if (status) kinray_rtu_uio_close(uio);
    return status;
}

kinray_rtu_status kinray_rtu_uio_finish(kinray_rtu_uio *uio, int milliseconds) {
    /* The kernel masks the interrupt each time that it comes, and writing 1 unmasks it. It is a level, so none is lost. */
    while (uio->rtu.registers[KINRAY_RTU_STATUS / 4] & KINRAY_RTU_STATUS_DMA) {
        int32_t word = 1;
        struct pollfd device = {.fd = uio->device, .events = POLLIN};
        if (write(uio->device, &word, sizeof word) < 0) return KINRAY_RTU_SYSTEM;
        int ready = poll(&device, 1, milliseconds);
        if (ready == 0) return KINRAY_RTU_TIMEOUT;
        if ((ready < 0 || read(uio->device, &word, sizeof word) < 0) && errno != EINTR) return KINRAY_RTU_SYSTEM;
    }
    return kinray_rtu_finish(&uio->rtu);
}

void kinray_rtu_uio_close(kinray_rtu_uio *uio) {
    int cause = errno;
    if (uio->rtu.registers) munmap((void *)uio->rtu.registers, KINRAY_RTU_PORT_BYTES);
    if (uio->memory) munmap(uio->memory, uio->memory_bytes);
    if (uio->device >= 0) close(uio->device);
    *uio = (kinray_rtu_uio){.device = -1};
    errno = cause;
}
