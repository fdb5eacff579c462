use kinray_core::ray::{FixedScene, ImageError, MeshSet, MeshTree, NoShapes, Node};
use proptest::prelude::*;
use zerocopy::IntoBytes;

use super::{Mesh, any_ray, assert_near, seeded, wide};

pub(super) fn aligned(bytes: &[u8]) -> &'static mut [u8] {
    let copy = &mut vec![Node::ZERO; bytes.len().div_ceil(64)].leak().as_mut_bytes()[..bytes.len()];
    copy.copy_from_slice(bytes);
    copy
}

/// The checksum as `docs/rays.md` gives it.
fn reseal(image: &mut [u8]) {
    let words = image[8..].chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
    let sum = words.fold(0x811c_9dc5_u32, |sum, word| (sum ^ word).wrapping_mul(0x0100_0193).rotate_left(15));
    image[4..8].copy_from_slice(&sum.to_le_bytes());
}

/// The file was written from this mesh by the first release, and never changes.
#[test]
fn a_stored_image_of_version_1_opens_and_gives_its_mesh() {
    let mesh =
        Mesh::sheet(6, |i, j| [i as f32 / 4.0 - 0.75, j as f32 / 4.0 - 0.75, (i * j % 5) as f32 / 8.0]);
    let tree = MeshTree::open(aligned(include_bytes!("../../../../tests/stored/v1.bvh"))).unwrap();
    assert_eq!((tree.triangle_count(), tree.bounds()), (72, [[-0.75, -0.75, 0.0], [0.75, 0.75, 0.5]]));
    proptest!(seeded(500), |(ray in any_ray(1.0))| {
        let hit = tree.closest(&ray);
        let want = mesh.brute_force(wide(ray.origin()), wide(ray.direction()));
        assert_near(hit.map(|hit| hit.distance.into()), want.map(|want| want.0), 1e-4);
        assert_eq!(hit.and_then(|hit| tree.triangle_number(hit.primitive)), want.map(|want| want.1));
    });
}

#[test]
fn damage_is_named() {
    let image = Mesh::ball(8).build().as_bytes();
    let changed = |offset: usize, value: u8| {
        let copy = aligned(image);
        copy[offset] = value;
        copy
    };
    let error = |bytes: &[u8]| MeshTree::open(bytes).unwrap_err();
    assert_eq!(error(changed(0, b'X')), ImageError::NotAnImage);
    assert_eq!(error(&[]), ImageError::NotAnImage);
    assert_eq!(error(changed(8, 3)), ImageError::Version(3));
    assert_eq!(error(changed(200, !image[200])), ImageError::Checksum);
    assert_eq!(error(&image[..image.len() - 64]), ImageError::Length);
    assert_eq!(error(aligned(&image.repeat(2))), ImageError::Length);
    assert_eq!(error(&aligned(&[&[0; 4], image].concat())[4..]), ImageError::Misaligned);
    let cycle = changed(64, image[64] & 0x3f);
    reseal(cycle);
    assert_eq!(error(cycle), ImageError::Node(0));
}

#[test]
fn whatever_opens_can_be_cast_through() {
    let image = Mesh::ball(6).build().as_bytes();
    let copy = std::cell::RefCell::new(aligned(image));
    let opened = std::cell::Cell::new(0);
    let changes = prop::array::uniform3((0..image.len(), any::<u8>()));
    proptest!(seeded(20_000), |(changes in changes, ray in any_ray(1.0))| {
        let copy = &mut **copy.borrow_mut();
        copy.copy_from_slice(image);
        for (place, byte) in changes {
            copy[place] = byte;
        }
        reseal(copy);
        let Ok(tree) = MeshTree::open(copy) else { return Ok(()) };
        opened.update(|count| count + 1);
        let fixed = FixedScene::new(tree.scene()).and_then(|scene| scene.closest(&ray, &NoShapes));
        for hit in [tree.closest(&ray), fixed.unwrap_or(None)].into_iter().flatten() {
            assert!(hit.distance.is_finite() && hit.distance >= 0.0);
            assert!(tree.triangle(hit.primitive).is_some() && tree.triangle_number(hit.primitive) < Some(72));
        }
    });
    assert!((1000..19_000).contains(&opened.get()), "{opened:?}");
}

#[test]
fn a_set_holds_images_back_to_back() {
    let images = [4, 9, 5].map(|side| Mesh::ball(side).build().as_bytes());
    let set = MeshSet::open(aligned(&images.concat())).unwrap();
    assert!(set.iter().map(|tree| tree.as_bytes()).eq(images));
    assert_eq!(MeshSet::open(&[]).unwrap().iter().count(), 0);
}
