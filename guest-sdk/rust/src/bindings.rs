//! The generated side of the WIT contract.

wit_bindgen::generate!({
    path: "wit",
    world: "steps",
    pub_export_macro: true,
    export_macro_name: "self_export",
});
