<!-- Mesh inertia by every rule, mirrored and moved meshes, fitted primitives, and rays at meshes and terrain. -->
<mujoco>
  <compiler meshdir="parts"/>
  <option><flag contact="disable"/></option>
  <default><mesh scale="0.1 0.1 0.1"/><geom type="mesh"/><joint type="ball"/></default>
  <asset>
    <mesh file="wedge.obj"/>
    <mesh name="exact" file="wedge.obj" inertia="exact" scale="0.1 -0.08 0.12"/>
    <mesh name="convex" file="wedge.obj" inertia="convex" refpos="1 0 0.5" refquat="1 0.3 0 0.2"/>
    <mesh name="shell" file="wedge.obj" inertia="shell"/>
    <mesh name="points" vertex="0 0 0  1 0 0  0 2 0  0 0 3  0.1 0.1 0.1"/>
    <hfield name="hills" nrow="3" ncol="4" size="3 2 0.4 0.1" elevation="1 2 4 3  2 5 1 1  3 3 2 6"/>
  </asset>
  <worldbody>
    <geom type="hfield" hfield="hills" pos="0 0 -1"/>
    <geom mesh="exact" pos="-1.02 0.02 0"/>
    <site name="on_mesh" pos="-1 0 1" zaxis="0 0 -1"/><site name="on_hills" pos="-1.6 0.7 1" zaxis="0.1 0.2 -1"/>
    <body pos="0 0 1"><joint/><geom name="legacy" mesh="wedge" euler="10 20 30"/></body>
    <body pos="0.5 0 1"><joint/><geom mesh="exact" mass="2"/></body>
    <body pos="1 0 1"><joint/><geom mesh="convex"/><geom mesh="points" pos="0 0.1 0"/></body>
    <body pos="1.5 0 1"><joint/><geom mesh="shell" density="10"/></body>
    <body pos="2 0 1"><joint/><geom type="capsule" mesh="points"/><geom type="box" mesh="wedge" fitscale="0.8"/></body>
  </worldbody>
  <sensor>
    <rangefinder site="on_mesh"/><rangefinder site="on_hills"/>
    <framepos objtype="geom" objname="legacy"/><framexaxis objtype="geom" objname="legacy"/>
  </sensor>
</mujoco>
