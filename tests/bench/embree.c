/* The peer of rays.py: a library that casts rays one by one through Embree's watertight mode. */
#include <embree4/rtcore.h>
#include <math.h>
#include <string.h>

RTCScene build(const float *vertices, size_t vertex_count, const unsigned *triangles, size_t triangle_count) {
  RTCDevice device = rtcNewDevice("threads=1");
  RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
  memcpy(rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 12, vertex_count),
         vertices, 12 * vertex_count);
  memcpy(rtcSetNewGeometryBuffer(geometry, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12, triangle_count),
         triangles, 12 * triangle_count);
  rtcCommitGeometry(geometry);

  RTCScene scene = rtcNewScene(device);
  rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
  rtcAttachGeometry(scene, geometry);
  rtcCommitScene(scene);
  rtcReleaseGeometry(geometry);
  rtcReleaseDevice(device);
  return scene;
}

/* Each ray is an origin and a direction. A miss is at infinity. */
void cast(RTCScene scene, const float (*rays)[6], size_t count, float *distances) {
  for (size_t index = 0; index < count; index++) {
    struct RTCRayHit query = {.ray.tfar = INFINITY, .ray.mask = ~0u, .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    memcpy(&query.ray.org_x, rays[index], 12);
    memcpy(&query.ray.dir_x, rays[index] + 3, 12);
    rtcIntersect1(scene, &query, NULL);
    distances[index] = query.ray.tfar;
  }
}
