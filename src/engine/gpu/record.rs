//! Structs that the host and the shaders share, each defined once.

/// A struct with a C layout, whose fields are `u32`, `f64`, or arrays of `u32`.
pub(super) trait Record {
    /// Each field's name, Rust type and offset in bytes.
    const FIELDS: &[(&str, &str, usize)];

    /// The fields as the members of a WGSL struct.
    fn members() -> String {
        let member = |&(name, kind, _): &(&str, &str, usize)| {
            let kind = kind.replace("f64", "Real").replace('[', "array<");
            format!("{name}: {}, ", kind.replace(';', ",").replace(']', ">"))
        };
        Self::FIELDS.iter().map(member).collect()
    }

    /// A WGSL struct, and a function such as `read_plan(at)` that reads all but its arrays from the tables.
    fn in_tables(name: &str) -> String {
        let read = |&(field, kind, offset): &(&str, &str, usize)| match kind {
            "f64" => format!("it.{field} = table(at + {}u); ", offset / 8),
            "u32" => format!("it.{field} = table(at + {}u)[{}]; ", offset / 8, offset % 8 / 4),
            _ => String::new(),
        };
        format!(
            "struct {name} {{ {} }}\nfn read_{}(at: u32) -> {name} {{ var it: {name}; {} return it; }}\n",
            Self::members(),
            name.to_lowercase(),
            Self::FIELDS.iter().map(read).collect::<String>()
        )
    }
}

macro_rules! record {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident {
        $($(#[$field_doc:meta])* $field_vis:vis $field:ident: $kind:ty,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $vis struct $name { $($(#[$field_doc])* $field_vis $field: $kind,)* }

        impl Record for $name {
            const FIELDS: &[(&str, &str, usize)] =
                &[$((stringify!($field), stringify!($kind), std::mem::offset_of!($name, $field))),*];
        }
    )*};
}
pub(super) use record;
