use kinray_core::model::spec::EqualityKind;
use kinray_core::model::{BodyId, JointId, JointKind};
use kinray_import::{Description, ReadOptions, Result};

use crate::{Folder, assert_near};

fn parse(inside: &str) -> Result<Description> {
    Description::parse(&format!("<robot name='r'>{inside}</robot>"), "robot.urdf", &ReadOptions::default())
}

fn link(name: &str, mass: f64) -> String {
    let inertia = "<inertia ixx='1' iyy='2' izz='3' ixy='0' ixz='0' iyz='0'/>";
    format!("<link name='{name}'><inertial><mass value='{mass}'/>{inertia}</inertial></link>")
}

fn joint(kind: &str, parent: &str, child: &str, more: &str) -> String {
    format!(
        "<joint name='to_{child}' type='{kind}'><parent link='{parent}'/><child link='{child}'/>{more}</joint>"
    )
}

fn warnings(model: &Description) -> String {
    model.warnings.iter().map(|warning| format!("{warning}\n")).collect()
}

#[test]
fn a_fixed_link_joins_its_parent_and_leaves_a_site() {
    let turned = "<origin xyz='4 0 0' rpy='0 0 1.5707963267948966'/>";
    let parts = [
        link("a", 1.0),
        link("b", 3.0),
        link("c", 1.0),
        joint("continuous", "a", "b", ""),
        joint("fixed", "b", "c", turned),
    ];
    let model = parse(&parts.concat()).unwrap();
    let inertial = model.bodies[2].inertial.unwrap();
    assert_near(&[inertial.mass, inertial.pose.position.x], &[4.0, 1.0]);
    // Parallel axes add 3·1² + 1·3² about y and z, and the turn swaps the second link's x and y.
    assert_near(&inertial.tensor.0, &[3.0, 15.0, 18.0, 0.0, 0.0, 0.0]);
    assert_eq!((model.bodies.len(), model.sites[0].name.as_str(), model.sites[0].body), (3, "c", BodyId(2)));
    assert_eq!(model.excludes, [[BodyId(1), BodyId(2)]]);
}

#[test]
fn each_type_of_joint_gives_its_degrees_of_freedom() {
    use JointKind::{Free, Hinge, Slide};
    let limited =
        "<limit lower='-1' upper='2' effort='5'/><mimic joint='to_d' multiplier='-2' offset='0.5'/>";
    let parts = [
        ["a", "b", "c", "d", "e"].map(|name| link(name, 1.0)).concat(),
        joint("floating", "a", "e", ""),
        joint("planar", "a", "b", "<axis xyz='0 0 2'/>"),
        joint("prismatic", "b", "c", limited),
        joint("continuous", "b", "d", "<limit lower='-1' upper='1'/>"),
    ];
    let model = parse(&parts.concat()).unwrap();
    let joints: Vec<_> = model.joints.iter().map(|joint| (joint.name.as_str(), joint.kind)).collect();
    let planar = [("to_b_x", Slide), ("to_b_y", Slide), ("to_b_yaw", Hinge)];
    assert_eq!(joints, [planar, [("to_c", Slide), ("to_d", Hinge), ("to_e", Free)]].concat());
    assert_eq!((model.joints[3].range, model.joints[3].force_range), (Some([-1.0, 2.0]), Some([-5.0, 5.0])));
    assert_eq!(model.joints[4].range, None);
    assert_eq!(
        model.equalities[0].kind,
        EqualityKind::Joint(JointId(3), Some(JointId(4)), [0.5, -2.0, 0.0, 0.0, 0.0])
    );
}

#[test]
fn the_base_floats_when_asked() {
    let mut options = ReadOptions::default();
    options.floating = true;
    let model =
        Description::parse(&format!("<robot>{}</robot>", link("a", 1.0)), "robot.urdf", &options).unwrap();
    assert_eq!(model.joints[0].kind, JointKind::Free);
}

#[test]
fn only_a_joint_that_moves_no_mass_gets_some() {
    let parts = [
        "<link name='a'/><link name='between'/><link name='stem'/><link name='leaf'/>".into(),
        link("b", 1.0).replace("izz='3'", "izz='9'"),
        joint("continuous", "a", "between", ""),
        joint("continuous", "between", "b", "<axis xyz='0 1 0'/>"),
        joint("continuous", "b", "stem", ""),
        joint("continuous", "stem", "leaf", ""),
    ];
    let model = parse(&parts.concat()).unwrap();
    let masses: Vec<_> = model.bodies[1..].iter().map(|body| body.inertial.unwrap().mass).collect();
    assert_eq!(masses, [0.0, 0.0, 1.0, 1e-3, 1e-3]);
    assert_eq!(model.bodies[3].inertial.unwrap().tensor.0[2], 9.0);
    let warnings = warnings(&model);
    assert!(
        warnings.contains("exceeds the sum") && warnings.contains("\"leaf\" moves but lacks mass"),
        "{warnings}"
    );
}

#[test]
fn package_paths_are_found_and_a_lost_visual_is_a_warning() {
    let folder = Folder::new();
    folder.write("arm-main/meshes/a.stl", "");
    folder.write("gripper/b.STL", "");
    let shape = |tag, file| format!("<{tag}><geometry><mesh filename='{file}'/></geometry></{tag}>");
    let shapes = [
        shape("collision", "package://arm/meshes/a.stl"),
        shape("collision", "package://gripper/b.STL"),
        shape("collision", "..\\meshes\\a.stl"),
        shape("visual", "package://arm/lost.dae"),
    ];
    let path = folder
        .write("arm-main/urdf/r.urdf", format!("<robot><link name='a'>{}</link></robot>", shapes.concat()));
    let model = Description::load(path, &ReadOptions::default()).unwrap();
    assert_eq!(model.geoms.len(), 3);
    assert!(warnings(&model).contains("lost.dae"));
}

#[test]
fn a_damaged_mesh_is_a_warning_only_if_it_is_visual() {
    let folder = Folder::new();
    folder.write("a.obj", "v 1 2");
    let prepare = |tag| {
        let text = format!(
            "<robot><link name='a'><{tag}><geometry><mesh filename='a.obj'/></geometry></{tag}></link></robot>"
        );
        Description::load(folder.write("r.urdf", text), &ReadOptions::default())?.prepare(&Default::default())
    };
    assert!(warnings(prepare("visual").unwrap().description()).contains("a.obj:1"));
    assert!(prepare("collision").unwrap_err().to_string().contains("a.obj:1"));
}

#[test]
fn a_malformed_robot_is_refused_with_its_cause() {
    let two = link("a", 1.0) + &link("b", 1.0);
    let lost =
        "<link name='a'><collision><geometry>\n<mesh filename='lost.stl'/></geometry></collision></link>";
    let cases = [
        ("<xacro:include filename='x'/>".into(), "run `xacro robot.urdf"),
        (two.clone() + &joint("fixed", "a", "b", "<origin xyz='${x} 0 0'/>"), "unexpanded xacro"),
        (two.clone(), "no joint connects it to the base"),
        (two.clone() + &joint("fixed", "a", "c", ""), "no link named \"c\""),
        (two.clone() + &joint("fixed", "b", "b", ""), "loop"),
        (two.clone() + &joint("screw", "a", "b", ""), "type=\"screw\" is not supported"),
        (two.clone() + &joint("continuous", "a", "b", "<axis xyz='0 0 0'/>"), "no direction"),
        (two + &joint("continuous", "a", "b", "<mimic joint='x'/>"), "no other moving joint named \"x\""),
        (link("a", -1.0), "mass is negative"),
        (lost.into(), "robot.urdf:2: <mesh>: cannot find the file \"lost.stl\""),
    ];
    for (inside, cause) in cases {
        let message = parse(&inside).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
