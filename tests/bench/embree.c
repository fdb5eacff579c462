/* The peer of rays.py: casts rays one by one through Embree's watertight mode.
 * Standard input holds three 32-bit counts, then that many vertices, triangles and rays.
 * Standard output gets the seconds that casting took, then each distance, all as f32. */
#include <embree4/rtcore.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void *fill(void *items, size_t size, size_t count) {
  if (!items || fread(items, size, count, stdin) != count) exit(1);
  return items;
}

int main(void) {
  struct { unsigned vertices, triangles, rays; } count;
  fill(&count, sizeof count, 1);
  RTCDevice device = rtcNewDevice("threads=1");
  RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
  fill(rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 12, count.vertices), 12,
       count.vertices);
  fill(rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12, count.triangles), 12,
       count.triangles);
  float(*rays)[6] = fill(calloc(count.rays, sizeof *rays), sizeof *rays, count.rays);
  rtcCommitGeometry(mesh);
  RTCScene scene = rtcNewScene(device);
  rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
  rtcAttachGeometry(scene, mesh);
  rtcCommitScene(scene);

  clock_t start = clock();
  for (unsigned index = 0; index < count.rays; index++) {
    struct RTCRayHit query = {.ray.tfar = INFINITY, .ray.mask = ~0u, .hit.geomID = RTC_INVALID_GEOMETRY_ID};
    memcpy(&query.ray.org_x, rays[index], 12);
    memcpy(&query.ray.dir_x, rays[index] + 3, 12);
    rtcIntersect1(scene, &query, NULL);
    rays[index][0] = query.ray.tfar;
  }
  float seconds = (float)(clock() - start) / CLOCKS_PER_SEC;
  fwrite(&seconds, sizeof seconds, 1, stdout);
  for (unsigned index = 0; index < count.rays; index++) fwrite(rays[index], sizeof(float), 1, stdout);
}
