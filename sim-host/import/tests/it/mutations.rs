//! Whatever is done to a valid file, reading it gives a result or an error.

use std::path::Path;

use kinray_import::{CompileOptions, Description, ReadOptions};

const ODD_VALUES: [&str; 10] =
    ["", "0", "-1", "inf", "1e300", "0 0 0", "inf -inf 0", "1 1 1 1 1 1 1 1 1 1 1", "a", "é"];

const MJCF: &str = r#"<mujoco><compiler eulerseq="xyz" discardvisual="true"/><option timestep="0.01"/>
  <default><default class="c"><geom size="0.1 0.2"/><position kp="2"/></default></default>
  <asset><mesh name="m" vertex="0 0 0 1 0 0 0 1 0 0 0 1" face="0 2 1 0 1 3 0 3 2 1 2 3" scale="1 1 1" refpos="0 0 0"/>
    <hfield name="h" nrow="2" ncol="2" size="1 1 1 1"/></asset>
  <worldbody><replicate count="2" offset="1 0 0" euler="0 0 9"><body name="a" xyaxes="1 0 0 0 1 0" pos="0 0 1">
    <joint name="j" axis="0 1 0" range="0 1"/><geom class="c" type="capsule" fromto="0 0 0 1 0 0"/>
    <inertial mass="1" fullinertia="1 1 1 0 0 0"/><geom type="mesh" mesh="m"/><geom type="box" mesh="m" fitscale="1"/>
    <site name="s" euler="1 2 3"/></body></replicate></worldbody>
  <tendon><fixed name="t" springlength="1"><joint joint="j" coef="1"/></fixed></tendon>
  <equality><weld body1="a" relpose="0 0 0 1 0 0 0"/></equality>
  <actuator><position class="c" joint="j" gear="2" inheritrange="1"/></actuator>
  <sensor><framepos objtype="site" objname="s"/></sensor><keyframe><key qpos="1"/></keyframe></mujoco>"#;

const URDF: &str = r#"<robot name="r"><link name="a"/><link name="b"><inertial><origin xyz="0 0 1" rpy="0 1 0"/>
  <mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0"/></inertial>
  <collision><geometry><box size="1 1 1"/></geometry></collision></link>
  <joint name="j" type="planar"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/></joint></robot>"#;

fn compiles(text: &str) -> bool {
    let model = Description::parse(text, Path::new("model"), &ReadOptions::default());
    model.and_then(|model| model.compile::<f32>(&CompileOptions::default())).is_ok()
}

#[test]
fn no_odd_attribute_and_no_cut_causes_a_panic() {
    for text in [MJCF, URDF] {
        assert!(compiles(text));
        let pieces: Vec<_> = text.split('"').collect();
        for (index, value) in
            (1..pieces.len()).step_by(2).flat_map(|index| ODD_VALUES.map(|value| (index, value)))
        {
            let mut pieces = pieces.clone();
            pieces[index] = value;
            compiles(&pieces.join("\""));
        }
        assert!((0..text.len()).all(|end| !compiles(&text[..end])));
    }
}
