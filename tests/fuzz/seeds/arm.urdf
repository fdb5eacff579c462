<robot name="arm">
  <link name="base"><inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link>
  <link name="hand"><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
  <joint name="wrist" type="prismatic"><parent link="base"/><child link="hand"/><limit lower="-1" upper="1"/></joint>
</robot>
