//! Compiles MJCF, URDF and mesh files into kinray model images.
