//! Which dialects are known, and which interfaces their ops implement.

use std::any::{Any, TypeId};
use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::attr::Definition;
use crate::schema::Schema;
use crate::{Attr, Builder, Op, Type, Value, builtin};

/// A typed handle to one kind of op. [`#[op]`](crate::op) implements it.
pub trait OpKind: Copy + Deref<Target = Op> + 'static {
    /// What is declared about it.
    const SCHEMA: &'static Schema;

    #[doc(hidden)]
    fn from_op_unchecked(op: Op) -> Self;

    #[doc(hidden)]
    fn attach_interfaces(registry: &mut Registry);
}

/// A handle to any op that implements some trait. [`#[interface]`](crate::interface) implements it.
pub trait Interface: Copy {
    #[doc(hidden)]
    type Methods: Any + Send + Sync;

    #[doc(hidden)]
    fn id() -> usize;

    #[doc(hidden)]
    fn bind(op: Op, methods: &'static Self::Methods) -> Self;
}

/// Makes an op that gives a constant of a type, or declines.
pub type ConstantMaker = fn(&mut Builder<'_>, Attr, Type) -> Option<Value>;

/// What a dialect's `register` function fills.
#[derive(Default)]
#[doc(alias = "DialectRegistry")]
pub struct Registry {
    dialects: BTreeSet<&'static str>,
    ops: HashMap<&'static [u8], &'static Schema>,
    /// By the number of each schema.
    is_registered: Vec<bool>,
    types: Vec<&'static Definition>,
    attributes: Vec<&'static Definition>,
    /// Tables of methods, by interface and then by schema.
    interfaces: Vec<Vec<Option<&'static (dyn Any + Send + Sync)>>>,
    services: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    constant_makers: Vec<(&'static str, ConstantMaker)>,
}

/// Registers ops, given as a list of their types: `register_ops!(registry, Countdown, Next)`.
#[macro_export]
macro_rules! register_ops {
    ($registry:expr, $($op:ty),* $(,)?) => {{ $($registry.add_op::<$op>();)* }};
}

/// Attaches an interface to ops that do not list it: `attach!(registry, Execute: Countdown, Repeat)`.
#[macro_export]
macro_rules! attach {
    ($registry:expr, $interface:path: $($op:ty),* $(,)?) => {{ $(<$op as $interface>::attach($registry);)* }};
}

impl Registry {
    /// Makes an op known, with its dialect and the interfaces that it lists.
    #[track_caller]
    pub fn add_op<T: OpKind>(&mut self) {
        self.add_schema(T::SCHEMA);
        T::attach_interfaces(self);
    }

    #[track_caller]
    fn add_schema(&mut self, schema: &'static Schema) {
        let previous = self.ops.insert(schema.name.as_bytes(), schema);
        assert!(
            previous.is_none_or(|previous| previous == schema),
            "two ops are named '{}'",
            schema.name
        );
        self.dialects.insert(schema.dialect());
        self.is_registered
            .resize(self.is_registered.len().max(schema.id() + 1), false);
        self.is_registered[schema.id()] = true;
    }

    #[inline]
    pub(crate) fn has_schema(&self, schema: &Schema) -> bool {
        self.is_registered.get(schema.id()) == Some(&true)
    }

    /// Makes a family of types known.
    pub fn add_type(&mut self, definition: &'static Definition) {
        self.dialects.extend(definition.name.split('.').next());
        self.types
            .extend(Some(definition).filter(|definition| !self.types.contains(definition)));
    }

    /// Makes a family of attributes known.
    pub fn add_attribute(&mut self, definition: &'static Definition) {
        self.dialects.extend(definition.name.split('.').next());
        self.attributes
            .extend(Some(definition).filter(|definition| !self.attributes.contains(definition)));
    }

    /// Says how `dialect` turns folded values into ops.
    pub fn add_constant_maker(&mut self, dialect: &'static str, maker: ConstantMaker) {
        if self
            .constant_makers
            .iter()
            .all(|(known, _)| *known != dialect)
        {
            self.constant_makers.push((dialect, maker));
        }
    }

    /// Offers something that code which knows no dialect can ask for by type, such as a way to build integer
    /// arithmetic. It replaces any other of its type.
    pub fn provide<S: Any + Send + Sync>(&mut self, service: S) {
        self.services.insert(TypeId::of::<S>(), Box::new(service));
    }

    /// A service that several dialects add to, made on first use.
    pub fn service_mut<S: Any + Send + Sync + Default>(&mut self) -> &mut S {
        let service = self
            .services
            .entry(TypeId::of::<S>())
            .or_insert_with(|| Box::new(S::default()));
        service
            .downcast_mut()
            .expect("services are filed by their type")
    }

    /// What a dialect has provided as an `S`.
    pub fn service<S: Any>(&self) -> Option<&S> {
        self.services.get(&TypeId::of::<S>())?.downcast_ref()
    }

    #[doc(hidden)]
    pub fn attach<I: Interface>(&mut self, schema: &Schema, methods: &'static I::Methods) {
        self.attach_erased(I::id(), schema.id(), methods);
    }

    fn attach_erased(
        &mut self,
        interface: usize,
        schema: usize,
        methods: &'static (dyn Any + Send + Sync),
    ) {
        self.interfaces
            .resize_with(self.interfaces.len().max(interface + 1), Vec::new);
        let table = &mut self.interfaces[interface];
        table.resize(table.len().max(schema + 1), None);
        table[schema] = Some(methods);
    }

    #[inline]
    pub(crate) fn methods<I: Interface>(&self, schema: &Schema) -> Option<&'static I::Methods> {
        let methods: &'static dyn Any = (*self.interfaces.get(I::id())?.get(schema.id())?)?;
        methods.downcast_ref()
    }

    /// Whether ops of that kind implement the interface.
    pub fn implements<I: Interface>(&self, schema: &Schema) -> bool {
        self.methods::<I>(schema).is_some()
    }

    /// The names of the dialects, sorted.
    pub fn dialects(&self) -> impl Iterator<Item = &'static str> {
        self.dialects.iter().copied()
    }

    pub(crate) fn has_dialect(&self, name: &[u8]) -> bool {
        str::from_utf8(name).is_ok_and(|name| self.dialects.contains(name))
    }

    /// The op called `dialect.op`.
    #[inline]
    pub fn op(&self, name: impl AsRef<[u8]>) -> Option<&'static Schema> {
        self.ops.get(name.as_ref()).copied()
    }

    /// Every op, sorted by name.
    pub fn ops(&self) -> Vec<&'static Schema> {
        let mut all: Vec<_> = self.ops.values().copied().collect();
        all.sort_unstable_by_key(|schema| schema.name);
        all
    }

    /// The families of types.
    pub fn types(&self) -> &[&'static Definition] {
        &self.types
    }

    /// The families of attributes.
    pub fn attributes(&self) -> &[&'static Definition] {
        &self.attributes
    }

    pub(crate) fn constant_makers(
        &self,
        preferred: Option<&str>,
    ) -> impl Iterator<Item = ConstantMaker> {
        let first = self
            .constant_makers
            .iter()
            .filter(move |(dialect, _)| Some(*dialect) == preferred);
        first.chain(&self.constant_makers).map(|&(_, maker)| maker)
    }
}

/// A frozen [`Registry`], which is cheap to clone and to share between threads.
#[derive(Clone)]
#[doc(alias = "MLIRContext")]
pub struct Context(Arc<Registry>);

impl Context {
    /// Registers `builtin`, then calls each dialect's `register`.
    pub fn new(dialects: &[fn(&mut Registry)]) -> Self {
        let mut registry = Registry::default();
        builtin::register(&mut registry);
        dialects.iter().for_each(|register| register(&mut registry));
        Self(Arc::new(registry))
    }
}

impl Deref for Context {
    type Target = Registry;

    #[inline]
    fn deref(&self) -> &Registry {
        &self.0
    }
}
