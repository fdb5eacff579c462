<!-- Every sensor, on a body that leans on the floor in a wind. -->
<mujoco>
  <option density="50" viscosity="0.05" wind="1 0.5 0" magnetic="0.1 -0.4 0.2"/>
  <asset><material name="glass" rgba="1 1 1 0"/></asset>
  <worldbody>
    <geom type="plane" size="3 3 1"/>
    <geom type="box" pos="0 0 0.05" size="2 2 0.01" material="glass" contype="0" conaffinity="0"/>
    <body name="base" pos="0 0 0.098">
      <freejoint/><geom name="base" size="0.1"/><site name="sole" size="0.11"/>
      <camera name="front" pos="0.1 0 0" xyaxes="0 -1 0 0 0 1"/>
      <body name="arm" pos="0 0 0.25">
        <joint name="hinge" axis="0 1 0" range="-1 1"/>
        <geom name="arm" type="box" pos="0.1 0 0" euler="10 0 20" size="0.1 0.03 0.02"/>
        <site name="imu" pos="0.1 0.02 0" euler="20 30 40"/><site name="eye" fromto="0.2 0 0 0.18 0 0.02" type="capsule"/>
        <body name="hand" pos="0.25 0 0">
          <joint name="ball" type="ball" damping="0.01"/><geom type="capsule" size="0.02 0.04" pos="0.03 0 0"/>
        </body>
      </body>
    </body>
  </worldbody>
  <tendon><fixed name="cord" range="-0.02 0.02"><joint joint="hinge" coef="2"/></fixed></tendon>
  <actuator><position name="servo" joint="hinge" gear="2"/><motor tendon="cord"/></actuator>
  <sensor>
    <touch site="sole"/><accelerometer site="imu"/><velocimeter site="imu"/><gyro site="imu" cutoff="0.1"/>
    <force site="imu"/><torque site="imu"/><magnetometer site="imu"/><rangefinder site="eye"/>
    <jointpos joint="hinge"/><jointvel joint="hinge"/><jointactuatorfrc joint="hinge"/>
    <jointlimitpos joint="hinge"/><jointlimitvel joint="hinge"/><jointlimitfrc joint="hinge"/>
    <ballquat joint="ball"/><ballangvel joint="ball"/>
    <tendonpos tendon="cord"/><tendonvel tendon="cord"/><tendonactuatorfrc tendon="cord"/>
    <tendonlimitpos tendon="cord"/><tendonlimitvel tendon="cord"/><tendonlimitfrc tendon="cord"/>
    <actuatorpos actuator="servo"/><actuatorvel actuator="servo"/><actuatorfrc actuator="servo"/>
    <framepos objtype="body" objname="hand" reftype="site" refname="imu"/>
    <framequat objtype="geom" objname="arm" reftype="xbody" refname="hand"/>
    <framexaxis objtype="site" objname="imu"/><frameyaxis objtype="xbody" objname="arm"/>
    <framezaxis objtype="geom" objname="arm" reftype="geom" refname="base"/>
    <framelinvel objtype="body" objname="hand" reftype="site" refname="imu"/>
    <frameangvel objtype="xbody" objname="hand" reftype="xbody" refname="base"/>
    <framelinacc objtype="site" objname="imu"/><frameangacc objtype="body" objname="hand"/>
    <framepos objtype="site" objname="imu" reftype="camera" refname="front"/>
    <subtreecom body="arm"/><subtreelinvel body="base"/><subtreeangmom body="base"/><clock/>
  </sensor>
</mujoco>
