/* The driver of kinray's ray tracing unit behind AXI. It is C11, and needs no library, no heap and no FPU.
 * The scene must be all meshes, as `kinray rtu nodes` writes it. The caller keeps the processor's caches out of the
 * way of what the unit reads and writes. SPDX-License-Identifier: MIT OR Apache-2.0 */

#ifndef KINRAY_RTU_H
#define KINRAY_RTU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kinray_rtu_regs.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    KINRAY_RTU_OK,
    KINRAY_RTU_NO_UNIT,
    KINRAY_RTU_BAD_FILE,
    KINRAY_RTU_BAD_ADDRESS,
    KINRAY_RTU_BAD_NUMBER,
    KINRAY_RTU_TOO_MANY,
    KINRAY_RTU_OUT_OF_REACH,
    KINRAY_RTU_MET_SHAPE,
    KINRAY_RTU_GAVE_UP,
    KINRAY_RTU_TIMEOUT,
    KINRAY_RTU_SYSTEM
} kinray_rtu_status;

/* A sentence that tells what a status means. */
const char *kinray_rtu_message(kinray_rtu_status status);

typedef struct {
    volatile uint32_t *registers;
    /* Whether the unit computes in fixed point. */
    bool is_fixed_point;
    /* The size of a hit in memory: that of kinray_rtu_hit or of kinray_rtu_wide_hit. */
    size_t hit_bytes;
    /* How many times a call polls a busy unit before it gives up. */
    uint32_t patience;
    /* The bits of the f32 under which an origin's coordinates must stay in fixed point. */
    uint32_t reach;
    uint32_t beams;
} kinray_rtu;

/* A ray in memory. Distances count lengths of the direction. */
typedef struct {
    float origin[3];
    float near;
    float direction[3];
    float far;
    /* It sees objects whose mask shares a bit with this, */
    uint32_t mask;
    /* unless this is their owner. */
    uint32_t ignored;
    /* KINRAY_RTU_ANY_HIT, or 0 for the closest. */
    uint32_t flags;
    uint32_t unused;
} kinray_rtu_ray;

#define KINRAY_RTU_ANY_HIT (1u << KINRAY_RTU_TAG_BITS)

typedef struct {
    /* The ray's index, and above it the outcome. */
    uint32_t head;
    /* Infinity, unless the outcome is a hit. */
    float distance;
    uint32_t id;
    uint32_t primitive;
} kinray_rtu_hit;

typedef struct {
    kinray_rtu_hit hit;
    /* The weights of the triangle's second and third corner. */
    float u, v;
    /* 1 if the ray comes from the side from which the corners run anticlockwise. */
    uint32_t is_front;
    uint32_t unused;
} kinray_rtu_wide_hit;

/* An endless ray that sees everything. */
kinray_rtu_ray kinray_rtu_ray_from(const float origin[3], const float direction[3]);

/* One of KINRAY_RTU_OUTCOME_. */
static inline uint32_t kinray_rtu_outcome(const kinray_rtu_hit *hit) { return hit->head >> KINRAY_RTU_TAG_BITS; }

/* Checks that a unit answers at `registers`, and reads what it is. */
kinray_rtu_status kinray_rtu_open(kinray_rtu *rtu, volatile void *registers);

/* Checks all of a file of `kinray rtu nodes`, and points the unit at it. The unit finds the file at `address`, which is
 * a multiple of 64. */
kinray_rtu_status kinray_rtu_load(kinray_rtu *rtu, const void *file, size_t bytes, uint64_t address);

/* The same for a file that is known to be whole. It reads only the header. */
kinray_rtu_status kinray_rtu_attach(kinray_rtu *rtu, const void *file, size_t bytes, uint64_t address);

/* Has the unit cast `rays`, which it finds at `rays_address`, and write their hits in the same order at `hits_address`.
 * Both are multiples of 64. It returns at once, and `irq` rises at the end. */
kinray_rtu_status kinray_rtu_start(kinray_rtu *rtu, const kinray_rtu_ray *rays, uint32_t count,
                                   uint64_t rays_address, uint64_t hits_address);

/* Waits until the last hit is in memory, and lowers `irq`. After KINRAY_RTU_GAVE_UP, each hit has its own outcome. */
kinray_rtu_status kinray_rtu_finish(kinray_rtu *rtu);

/* Sends a sensor's directions, three numbers each, in its own frame. */
kinray_rtu_status kinray_rtu_set_beams(kinray_rtu *rtu, const float *directions, uint32_t count);

/* Gives the distance in each of those directions, or infinity. A pose is the sensor's x, y and z axes and its position. */
kinray_rtu_status kinray_rtu_scan(kinray_rtu *rtu, const float pose[12], float near, float far, float *distances);

#ifdef __cplusplus
}
#endif

#endif
