//! What a file is parsed into.

/// How deep blocks, brackets and templates may nest, so that neither parsing nor walking a tree can overflow the stack.
pub const MAX_DEPTH: usize = 200;

/// A byte offset, counted from the position that the file was parsed at. Giving each file its own range of positions
/// lets one tree hold parts of several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pos(pub usize);

#[derive(Debug, Clone, PartialEq)]
pub enum ParseError {
    Syntax(Pos, String),
    /// The text may be valid, but it nests deeper than [`MAX_DEPTH`].
    TooDeep(Pos),
}

#[derive(Debug, Clone, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
pub struct Attribute {
    pub pos: Pos,
    pub name: String,
    pub value: Expr,
    /// In JSON only a schema can tell an argument from nested blocks: see [`json_bodies`](crate::json_bodies).
    pub from_json: bool,
}

#[derive(Debug, Clone)]
pub struct Block {
    pub pos: Pos,
    pub kind: String,
    pub labels: Vec<String>,
    pub body: Body,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub pos: Pos,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Null,
    Bool(bool),
    Number(f64),
    /// A string or heredoc with nothing interpolated. A heredoc keeps its indentation.
    Text(String),
    Template(Vec<Expr>),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    /// A name and the attributes that directly follow it: `var.a.b`.
    Reference(Vec<String>),
    Call(String, Vec<Expr>),
    For(Box<For>),
    /// The operands of operators, conditionals, indexes and splats, in source order.
    Operation(Vec<Expr>),
    /// A JSON string that is not a template. It is a fault only where it is evaluated.
    BadTemplate(String),
}

/// A `for` expression or directive.
#[derive(Debug, Clone)]
pub struct For {
    pub names: Vec<String>,
    pub collection: Expr,
    /// The expressions that can see `names`.
    pub scoped: Vec<Expr>,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }
}

impl Block {
    /// Empty if the block has fewer labels.
    pub fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }

    /// The kind of block that this one is or, if it is `dynamic`, stands for.
    pub fn expanded_kind(&self) -> &str {
        if self.kind == "dynamic" { self.label(0) } else { &self.kind }
    }
}

impl Expr {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value at a literal key of an object.
    pub fn field(&self, name: &str) -> Option<&Expr> {
        let Kind::Object(items) = &self.kind else { return None };
        items.iter().rev().find(|(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }

    /// The items of a tuple, or else the expression itself.
    pub fn items(&self) -> &[Expr] {
        match &self.kind {
            Kind::Tuple(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Calls `visit` on each expression directly inside this one.
    pub fn for_each_child<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            Kind::Template(all) | Kind::Tuple(all) | Kind::Call(_, all) | Kind::Operation(all) => {
                all.iter().for_each(visit);
            }
            Kind::Object(items) => items.iter().flat_map(|(key, value)| [key, value]).for_each(visit),
            Kind::For(each) => {
                visit(&each.collection);
                each.scoped.iter().for_each(visit);
            }
            Kind::Null
            | Kind::Bool(_)
            | Kind::Number(_)
            | Kind::Text(_)
            | Kind::Reference(_)
            | Kind::BadTemplate(_) => {}
        }
    }
}
