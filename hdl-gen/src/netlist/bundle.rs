//! Named fields that travel as one bit vector, through a port, a queue or a memory.

/// Declares a struct of wires with `width`, `pack` and `unpack`. The first field is least significant.
///
/// The widths may depend on the parameter that is named in brackets.
macro_rules! bundle {
    (
        $(#[$doc:meta])*
        struct $name:ident[$shape:ident: $shape_type:ty] { $($(#[$field_doc:meta])* $field:ident: $width:expr,)+ }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'m> {
            $($(#[$field_doc])* pub(crate) $field: $crate::netlist::Wire<'m>,)+
        }

        impl<'m> $name<'m> {
            pub(crate) fn width($shape: $shape_type) -> u32 {
                let _ = $shape;
                [$($width),+].iter().sum()
            }

            #[track_caller]
            pub(crate) fn pack(self, $shape: $shape_type) -> $crate::netlist::Wire<'m> {
                let _ = $shape;
                $(assert_eq!(self.$field.width(), $width, "width of {}", stringify!($field));)+
                $crate::netlist::cat([$(self.$field.named_if_logic(stringify!($field))),+])
            }

            #[track_caller]
            pub(crate) fn unpack($shape: $shape_type, packed: $crate::netlist::Wire<'m>) -> Self {
                assert_eq!(packed.width(), Self::width($shape), "width of {}", stringify!($name));
                let prefix = packed.label().map(|label| label + "_").unwrap_or_default();
                let mut low = 0;
                let mut take = |width: u32, name: &str| {
                    low += width;
                    packed.field(low - width, width).named(&format!("{prefix}{name}"))
                };
                Self { $($field: take($width, stringify!($field)),)+ }
            }
        }
    };
}

pub(crate) use bundle;
