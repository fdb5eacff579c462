/* The driver of kinray's ray tracing unit behind AXI. SPDX-License-Identifier: MIT OR Apache-2.0 */

#include "kinray_rtu.h"

#include <float.h>

#define REGISTER(name) (rtu->registers + KINRAY_RTU_##name / 4)
#define LINE_BYTES 64u
#define INFINITY_BITS 0x7f800000u

/* The words of a file's header. The checksum is of all that follows it. */
enum { MAGIC, VERSION, CHECKSUM, NODES, REACH };
#define FILE_MAGIC 0x4e54524bu

_Static_assert(sizeof(kinray_rtu_ray) == 48 && sizeof(kinray_rtu_wide_hit) == 32, "these are the unit's layouts");

/* Orders accesses to memory and to the unit's registers. */
static void barrier(void) {
#if defined(__riscv)
    __asm__ volatile("fence iorw, iorw" ::: "memory");
#elif defined(__aarch64__) || (defined(__ARM_ARCH) && __ARM_ARCH >= 7)
    __asm__ volatile("dsb sy" ::: "memory");
#else
    __sync_synchronize();
#endif
}

typedef union {
    float number;
    uint32_t bits;
} word;

static uint32_t bits_of(float number) { return (word){.number = number}.bits; }

static uint32_t header_word(const uint8_t *file, int index) {
    const uint8_t *bytes = file + 4 * index;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* The CRC-32 of zlib. */
static uint32_t checksum(const uint8_t *bytes, size_t count) {
    uint32_t crc = ~0u;
    while (count--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
    }
    return ~crc;
}

static void write_address(volatile uint32_t *place, uint64_t address) {
    place[0] = (uint32_t)address;
    place[1] = (uint32_t)(address >> 32);
}

/* The unit multiplies these numbers, and its products must stay in range. So, as in software, those under 2^-40 become
 * zero. Returns false at one that is not under 2^40. */
static bool write_factors(volatile uint32_t *places, const float *numbers, uint32_t count) {
    for (uint32_t index = 0; index < count; index++) {
        uint32_t bits = bits_of(numbers[index]);
        int exponent = (int)(bits >> 23 & 0xff) - 127;
        if (exponent >= 40) return false;
        places[index] = exponent < -40 ? 0 : bits;
    }
    return true;
}

/* A fixed-point unit misses a tree that is out of a ray's range. The bits of magnitudes order as they do. */
static bool is_in_reach(const kinray_rtu *rtu, const float origin[3]) {
    for (int axis = 0; axis < 3; axis++)
        if ((bits_of(origin[axis]) & 0x7fffffffu) >= rtu->reach) return false;
    return true;
}

/* Waits until no scan and no DMA runs. Candidates are dropped, since they would hold a scan up. */
static kinray_rtu_status settle(kinray_rtu *rtu, bool *met_shape) {
    for (uint32_t poll = 0; poll < rtu->patience; poll++) {
        bool is_idle = !(*REGISTER(STATUS) & (KINRAY_RTU_STATUS_SCANNING | KINRAY_RTU_STATUS_DMA));
        if (*REGISTER(PROGRESS) & KINRAY_RTU_PROGRESS_CANDIDATES) {
            *REGISTER(CANDIDATES_TAKEN) = *REGISTER(CANDIDATES_MADE);
            if (met_shape) *met_shape = true;
        }
        if (is_idle) return KINRAY_RTU_OK;
    }
    return KINRAY_RTU_TIMEOUT;
}

const char *kinray_rtu_message(kinray_rtu_status status) {
    switch (status) {
    case KINRAY_RTU_OK: return "done";
    case KINRAY_RTU_NO_UNIT: return "no RTU with DMA answers at that address";
    case KINRAY_RTU_BAD_FILE: return "this is not a whole file of nodes; write it anew with `kinray rtu nodes`";
    case KINRAY_RTU_BAD_ADDRESS: return "nodes, rays and hits must be where the unit can reach them, at multiples of 64";
    case KINRAY_RTU_BAD_NUMBER: return "a direction or a pose has a number that is huge or not finite";
    case KINRAY_RTU_TOO_MANY: return "there are more rays or directions than the unit takes at a time";
    case KINRAY_RTU_OUT_OF_REACH: return "no scene is loaded, or it or a ray is out of the range of fixed point";
    case KINRAY_RTU_MET_SHAPE: return "a ray came to a shape that is no mesh; tessellate the scene";
    case KINRAY_RTU_GAVE_UP: return "the unit gave up on a ray; FAULTS tells why";
    case KINRAY_RTU_TIMEOUT: return "the unit stays busy; check that its memory answers and that its hit stream is read";
    case KINRAY_RTU_SYSTEM: return "a call to the system failed; errno tells why";
    }
    return "no such status";
}

kinray_rtu_ray kinray_rtu_ray_from(const float origin[3], const float direction[3]) {
    return (kinray_rtu_ray){
        .origin = {origin[0], origin[1], origin[2]},
        .direction = {direction[0], direction[1], direction[2]},
        .far = FLT_MAX,
        .mask = ~0u,
        .ignored = ~0u,
    };
}

kinray_rtu_status kinray_rtu_open(kinray_rtu *rtu, volatile void *registers) {
    *rtu = (kinray_rtu){.registers = registers, .patience = 1u << 28};
    if (*REGISTER(IDENTITY) != KINRAY_RTU_IDENTITY_VALUE) return KINRAY_RTU_NO_UNIT;
    uint32_t features = *REGISTER(FEATURES);
    rtu->is_fixed_point = *REGISTER(NUMBER) == 1;
    rtu->hit_bytes = features & KINRAY_RTU_FEATURE_WIDE_HITS ? sizeof(kinray_rtu_wide_hit) : sizeof(kinray_rtu_hit);
    return features & KINRAY_RTU_FEATURE_DMA ? KINRAY_RTU_OK : KINRAY_RTU_NO_UNIT;
}

kinray_rtu_status kinray_rtu_load(kinray_rtu *rtu, const void *file, size_t bytes, uint64_t address) {
    size_t first = 4 * NODES;
    if (bytes < LINE_BYTES || checksum((const uint8_t *)file + first, bytes - first) != header_word(file, CHECKSUM))
        return KINRAY_RTU_BAD_FILE;
    return kinray_rtu_attach(rtu, file, bytes, address);
}

kinray_rtu_status kinray_rtu_attach(kinray_rtu *rtu, const void *file, size_t bytes, uint64_t address) {
    if (bytes < LINE_BYTES || header_word(file, MAGIC) != FILE_MAGIC || header_word(file, VERSION) != 1)
        return KINRAY_RTU_BAD_FILE;
    if (bytes % LINE_BYTES || bytes / LINE_BYTES - 1 != header_word(file, NODES)) return KINRAY_RTU_BAD_FILE;
    if (address % LINE_BYTES) return KINRAY_RTU_BAD_ADDRESS;
    if (rtu->is_fixed_point && header_word(file, REACH) == 0) return KINRAY_RTU_OUT_OF_REACH;
    kinray_rtu_status status = settle(rtu, NULL);
    if (status) return status;
    rtu->reach = header_word(file, REACH);
    barrier();
    write_address(REGISTER(NODE_BASE), address + LINE_BYTES);
    *REGISTER(NODE_COUNT) = header_word(file, NODES);
    *REGISTER(COMMAND) = KINRAY_RTU_COMMAND_INVALIDATE | KINRAY_RTU_COMMAND_CLEAR_FAULTS;
    return KINRAY_RTU_OK;
}

kinray_rtu_status kinray_rtu_start(kinray_rtu *rtu, const kinray_rtu_ray *rays, uint32_t count,
                                   uint64_t rays_address, uint64_t hits_address) {
    if (rays_address % LINE_BYTES || hits_address % LINE_BYTES) return KINRAY_RTU_BAD_ADDRESS;
    if (count >> KINRAY_RTU_TAG_BITS) return KINRAY_RTU_TOO_MANY;
    for (uint32_t ray = 0; rtu->is_fixed_point && ray < count; ray++)
        if (!is_in_reach(rtu, rays[ray].origin)) return KINRAY_RTU_OUT_OF_REACH;
    kinray_rtu_status status = settle(rtu, NULL);
    if (status) return status;
    barrier();
    *REGISTER(CLEAR_EVENTS) = KINRAY_RTU_EVENT_DMA;
    *REGISTER(EVENT_MASK) |= KINRAY_RTU_EVENT_DMA;
    write_address(REGISTER(DMA_RAYS), rays_address);
    write_address(REGISTER(DMA_HITS), hits_address);
    *REGISTER(DMA_COUNT) = count;
    *REGISTER(COMMAND) = KINRAY_RTU_COMMAND_DMA;
    return KINRAY_RTU_OK;
}

kinray_rtu_status kinray_rtu_finish(kinray_rtu *rtu) {
    kinray_rtu_status status = settle(rtu, NULL);
    if (status) return status;
    *REGISTER(CLEAR_EVENTS) = KINRAY_RTU_EVENT_DMA;
    uint32_t errors = *REGISTER(DMA_ERRORS);
    barrier();
    if (errors & KINRAY_RTU_DMA_ERROR_BUS) return KINRAY_RTU_BAD_ADDRESS;
    if (errors & KINRAY_RTU_DMA_ERROR_CANDIDATE) return KINRAY_RTU_MET_SHAPE;
    return errors & KINRAY_RTU_DMA_ERROR_FAULT ? KINRAY_RTU_GAVE_UP : KINRAY_RTU_OK;
}

kinray_rtu_status kinray_rtu_set_beams(kinray_rtu *rtu, const float *directions, uint32_t count) {
    if (count > *REGISTER(SCAN_CAPACITY)) return KINRAY_RTU_TOO_MANY;
    kinray_rtu_status status = settle(rtu, NULL);
    if (status) return status;
    rtu->beams = 0;
    if (!write_factors(REGISTER(TABLE), directions, 3 * count)) return KINRAY_RTU_BAD_NUMBER;
    rtu->beams = count;
    return KINRAY_RTU_OK;
}

kinray_rtu_status kinray_rtu_scan(kinray_rtu *rtu, const float pose[12], float near, float far, float *distances) {
    if (rtu->is_fixed_point && !is_in_reach(rtu, pose + 9)) return KINRAY_RTU_OUT_OF_REACH;
    kinray_rtu_status status = settle(rtu, NULL);
    if (status) return status;
    if (!write_factors(REGISTER(SCAN_POSE), pose, 12)) return KINRAY_RTU_BAD_NUMBER;
    *REGISTER(SCAN_NEAR) = bits_of(near);
    *REGISTER(SCAN_FAR) = bits_of(far);
    *REGISTER(SCAN_MASK) = ~0u;
    *REGISTER(SCAN_IGNORED) = ~0u;
    *REGISTER(SCAN_ANY_HIT) = 0;
    *REGISTER(SCAN_COUNT) = rtu->beams;
    *REGISTER(COMMAND) = KINRAY_RTU_COMMAND_SCAN;

    bool met_shape = false;
    status = settle(rtu, &met_shape);
    if (status || met_shape) return status ? status : KINRAY_RTU_MET_SHAPE;
    for (uint32_t beam = 0; beam < rtu->beams; beam++) {
        word distance = {.bits = REGISTER(DISTANCES)[beam]};
        if (distance.bits > INFINITY_BITS) return KINRAY_RTU_GAVE_UP;
        distances[beam] = distance.number;
    }
    return KINRAY_RTU_OK;
}
