<robot name="robot">
  <material name="red"><color rgba="1 0 0 1"/></material>
  <link name="base">
    <collision><geometry><box size="1 1 0.2"/></geometry></collision>
    <visual><geometry><mesh filename="package://parts/wedge.obj" scale="1 -1 1"/></geometry><material name="red"/></visual>
  </link>
  <link name="a">
    <inertial><origin xyz="0 0 0.1" rpy="0 1 0"/><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0.1"/></inertial>
    <collision><origin xyz="0.1 0 0"/><geometry><cylinder radius="0.1" length="0.3"/></geometry></collision>
  </link>
  <link name="b"><collision><geometry><mesh filename="parts/wedge.obj"/></geometry></collision></link>
  <link name="c"><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
  <link name="d"><contact><lateral_friction value="0.5"/></contact></link>
  <link name="e"><collision><geometry><capsule radius="0.1" length="0.2"/></geometry></collision></link>
  <link name="f"/>
  <joint name="ja" type="revolute"><parent link="base"/><child link="a"/><axis xyz="0 0 1"/><limit lower="-1" upper="1" effort="5"/></joint>
  <joint name="jb" type="continuous"><parent link="a"/><child link="b"/><mimic joint="ja" multiplier="2" offset="0.1"/></joint>
  <joint name="jc" type="planar"><parent link="b"/><child link="c"/><dynamics damping="0.1" friction="0.1"/></joint>
  <joint name="jd" type="fixed"><parent link="c"/><child link="d"/><origin xyz="0 0 1" rpy="1 2 3"/></joint>
  <joint name="je" type="floating"><parent link="base"/><child link="e"/></joint>
  <joint name="jf" type="spherical"><parent link="e"/><child link="f"/></joint>
</robot>
