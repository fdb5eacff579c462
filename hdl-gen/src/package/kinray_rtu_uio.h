/* kinray's ray tracing unit as a UIO device of Linux. Map 0 is its registers, and map 1 is memory that it can reach:
 *
 *   rtu@a0000000 {
 *       compatible = "generic-uio";   // with uio_pdrv_genirq.of_id=generic-uio
 *       reg = <0xa0000000 0x40000>, <0x30000000 0x2000000>;   // the second is reserved memory, with no-map
 *       interrupts = <0 29 4>;
 *   };
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef KINRAY_RTU_UIO_H
#define KINRAY_RTU_UIO_H

#include "kinray_rtu.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    kinray_rtu rtu;
    /* Map 1, for the nodes, rays and hits. It is not cached, and on Arm every access to it must be aligned. */
    void *memory;
    size_t memory_bytes;
    /* Where the unit finds it. */
    uint64_t memory_address;
    int device;
} kinray_rtu_uio;

/* Opens a device by its name, such as "uio0". After a failure there is nothing to close. */
kinray_rtu_status kinray_rtu_uio_open(kinray_rtu_uio *uio, const char *name);

/* As kinray_rtu_finish, but it sleeps until the interrupt, or for `milliseconds` at most. */
kinray_rtu_status kinray_rtu_uio_finish(kinray_rtu_uio *uio, int milliseconds);

void kinray_rtu_uio_close(kinray_rtu_uio *uio);

#ifdef __cplusplus
}
#endif

#endif
