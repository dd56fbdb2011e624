//! The registry of dialects, with their ops, types, attributes, interfaces and services.

use std::any::{Any, TypeId};
use std::num::NonZeroU32;
use std::ops::Deref;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::attr::Definition;
use crate::schema::Schema;
use crate::{Attr, Builder, Op, Type, Value, builtin};

/// A typed handle to one kind of op. [`#[op]`](crate::op) implements it.
pub trait OpKind: Copy + Deref<Target = Op> + 'static {
    /// The static description of this kind of op.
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

/// Builds a constant op of the given type, or returns `None` if the dialect has no such op.
pub type ConstantMaker = fn(&mut Builder<'_>, Attr, Type) -> Option<Value>;

/// The tables that each dialect's `register` function fills.
// The alignment keeps the tables off the cache line of the reference count, which every new
// function changes.
#[derive(Default)]
#[repr(align(64))]
#[doc(alias = "DialectRegistry")]
pub struct Registry {
    /// The name of each dialect, by its bytes.
    dialects: HashMap<&'static [u8], &'static str>,
    /// The dialects whose unknown ops may pass through.
    open_dialects: Vec<&'static str>,
    /// The dialects that are known only from descriptions, which may leave anything out.
    partial_dialects: Vec<&'static str>,
    ops: HashMap<&'static [u8], &'static Schema>,
    /// Whether each schema is registered, indexed by the schema's id.
    is_registered: Vec<bool>,
    types: Vec<&'static Definition>,
    attributes: Vec<&'static Definition>,
    /// Positions in `method_tables`, by interface and then by schema. Most pairs have none, and
    /// small entries keep a context quick to make.
    interfaces: Vec<Vec<Option<NonZeroU32>>>,
    /// The tables of methods. The first has position 1.
    method_tables: Vec<&'static (dyn Any + Send + Sync)>,
    services: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    constant_makers: Vec<(&'static str, ConstantMaker)>,
    /// The functions that filled the tables, with which [`Context::extended`] fills new ones.
    steps: Vec<Step>,
}

type Step = Arc<dyn Fn(&mut Registry) + Send + Sync>;

/// Registers ops, given as a list of their types: `register_ops!(registry, Countdown, Next)`.
#[macro_export]
macro_rules! register_ops {
    ($registry:expr, $($op:ty),* $(,)?) => {{ $($registry.add_op::<$op>();)* }};
}

/// Attaches an interface to ops that do not list it:
/// `attach!(registry, Execute: Countdown, Repeat)`.
#[macro_export]
macro_rules! attach {
    ($registry:expr, $interface:path: $($op:ty),* $(,)?) => {{ $(<$op as $interface>::attach($registry);)* }};
}

impl Registry {
    /// Registers an op, with its dialect and the interfaces that it lists.
    ///
    /// # Panics
    ///
    /// If another op of the same name is registered.
    #[track_caller]
    pub fn add_op<T: OpKind>(&mut self) {
        self.add_schema(T::SCHEMA);
        T::attach_interfaces(self);
    }

    /// Registers ops that are [variants](Schema::variant_of) of `T`, with the interfaces of `T`.
    /// `T` itself is not registered.
    ///
    /// # Panics
    ///
    /// If one of `schemas` is no variant of `T`, or another op of its name is registered.
    #[track_caller]
    pub fn add_variants<T: OpKind>(&mut self, schemas: &'static [Schema]) {
        T::attach_interfaces(self);
        for schema in schemas {
            assert!(
                schema.is_defined_by(T::SCHEMA),
                "'{}' is no variant of '{}'",
                schema.name,
                T::SCHEMA.name
            );
            self.add_schema(schema);
        }
        for interface in 0..self.interfaces.len() {
            if let Some(methods) = self.erased_methods(interface, T::SCHEMA) {
                for schema in schemas {
                    self.attach_erased(interface, schema.id(), methods);
                }
            }
        }
    }

    /// Gives the op `schema` the implementation of `I` that `T` has attached.
    pub fn share_interface<I: Interface, T: OpKind>(&mut self, schema: &Schema) {
        if let Some(methods) = self.methods::<I>(T::SCHEMA) {
            self.attach::<I>(schema, methods);
        }
    }

    /// Registers a schema that was made at run time, without interfaces.
    ///
    /// # Panics
    ///
    /// If another op of the same name is registered.
    #[track_caller]
    pub fn add_schema(&mut self, schema: &'static Schema) {
        let previous = self.ops.insert(schema.name.as_bytes(), schema);
        assert!(
            previous.is_none_or(|previous| previous == schema),
            "two ops are named '{}'",
            schema.name
        );
        self.add_dialect(schema.dialect());
        self.add_case(schema);
    }

    /// Registers a [case](crate::schema::OpDescription::case_of) of an op, which no name finds.
    pub fn add_case(&mut self, schema: &'static Schema) {
        if self.is_registered.len() <= schema.id() {
            self.is_registered.resize(schema.id() + 1, false);
        }
        self.is_registered[schema.id()] = true;
    }

    #[inline]
    pub(crate) fn has_schema(&self, schema: &Schema) -> bool {
        self.is_registered.get(schema.id()) == Some(&true)
    }

    /// Lets the ops, types and attributes that `dialect` does not define pass through, wherever those
    /// of unregistered dialects may.
    #[doc(alias = "allowUnknownOperations")]
    pub fn allow_unknown_ops(&mut self, dialect: &'static str) {
        self.open_dialects.push(dialect);
    }

    /// Adds a dialect of which only some ops and types will be registered. The others, and its
    /// attributes, are read as if the dialect were not registered. A known dialect stays as it is.
    pub fn add_partial_dialect(&mut self, dialect: &'static str) {
        if self.add_dialect(dialect) {
            self.partial_dialects.push(dialect);
        }
    }

    /// Adds the name of a dialect, and returns whether it is new.
    fn add_dialect(&mut self, name: &'static str) -> bool {
        self.dialects.insert(name.as_bytes(), name).is_none()
    }

    pub(crate) fn is_partial(&self, dialect: &[u8]) -> bool {
        let mut partial = self.partial_dialects.iter();
        partial.any(|name| name.as_bytes() == dialect)
    }

    pub(crate) fn allows_unknown_ops(&self, dialect: &[u8]) -> bool {
        let mut open = self.open_dialects.iter();
        open.any(|name| name.as_bytes() == dialect)
    }

    /// Registers a family of types.
    pub fn add_type(&mut self, definition: &'static Definition) {
        self.add_dialect(dialect_of(definition));
        if !self.types.contains(&definition) {
            self.types.push(definition);
        }
    }

    /// Registers a family of attributes.
    pub fn add_attribute(&mut self, definition: &'static Definition) {
        self.add_dialect(dialect_of(definition));
        if !self.attributes.contains(&definition) {
            self.attributes.push(definition);
        }
    }

    /// Registers the function with which `dialect` turns folded values into ops. Only the first one
    /// for a dialect is kept.
    pub fn add_constant_maker(&mut self, dialect: &'static str, maker: ConstantMaker) {
        if self
            .constant_makers
            .iter()
            .all(|(known, _)| *known != dialect)
        {
            self.constant_makers.push((dialect, maker));
        }
    }

    /// Registers a service, such as a way to build integer arithmetic, which code that knows no
    /// dialect looks up by its type. It replaces any other service of that type.
    pub fn provide<S: Any + Send + Sync>(&mut self, service: S) {
        self.services.insert(TypeId::of::<S>(), Box::new(service));
    }

    /// Returns a service that several dialects add to, and creates it on first use.
    ///
    /// # Panics
    ///
    /// Only if the registry's own table is corrupt: a service is always stored under its own type.
    pub fn service_mut<S: Any + Send + Sync + Default>(&mut self) -> &mut S {
        let service = self
            .services
            .entry(TypeId::of::<S>())
            .or_insert_with(|| Box::new(S::default()));
        service
            .downcast_mut()
            .expect("services are filed by their type")
    }

    /// Returns the service of type `S`, if a dialect has provided one.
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
        if self.interfaces.len() <= interface {
            self.interfaces.resize_with(interface + 1, Vec::new);
        }
        let table = &mut self.interfaces[interface];
        if table.len() <= schema {
            table.resize(schema + 1, None);
        }
        self.method_tables.push(methods);
        table[schema] = NonZeroU32::new(self.method_tables.len() as u32);
    }

    #[inline(always)]
    fn erased_methods(
        &self,
        interface: usize,
        schema: &Schema,
    ) -> Option<&'static (dyn Any + Send + Sync)> {
        let position = (*self.interfaces.get(interface)?.get(schema.id())?)?;
        self.method_tables.get(position.get() as usize - 1).copied()
    }

    #[inline]
    pub(crate) fn methods<I: Interface>(&self, schema: &Schema) -> Option<&'static I::Methods> {
        let methods: &'static dyn Any = self.erased_methods(I::id(), schema)?;
        methods.downcast_ref()
    }

    /// Whether ops of that kind implement the interface.
    pub fn implements<I: Interface>(&self, schema: &Schema) -> bool {
        self.erased_methods(I::id(), schema).is_some()
    }

    /// Returns the names of the dialects, sorted.
    pub fn dialects(&self) -> impl Iterator<Item = &'static str> {
        let mut names: Vec<_> = self.dialects.values().copied().collect();
        names.sort_unstable();
        names.into_iter()
    }

    /// Whether the dialect is registered, and not only in part.
    pub(crate) fn has_dialect(&self, name: &[u8]) -> bool {
        self.dialects.contains_key(name) && !self.is_partial(name)
    }

    /// Returns the op called `dialect.op`.
    #[inline]
    pub fn op(&self, name: impl AsRef<[u8]>) -> Option<&'static Schema> {
        self.ops.get(name.as_ref()).copied()
    }

    /// Returns every op, sorted by name.
    pub fn ops(&self) -> Vec<&'static Schema> {
        let mut all: Vec<_> = self.ops.values().copied().collect();
        all.sort_unstable_by_key(|schema| schema.name);
        all
    }

    /// Returns the families of types.
    pub fn types(&self) -> &[&'static Definition] {
        &self.types
    }

    /// Returns the families of attributes.
    pub fn attributes(&self) -> &[&'static Definition] {
        &self.attributes
    }

    /// Returns the constant maker of the `preferred` dialect, followed by those of all dialects.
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

/// Returns the part of a definition's name before the first dot.
fn dialect_of(definition: &Definition) -> &'static str {
    let name = definition.name;
    name.split_once('.').map_or(name, |(dialect, _)| dialect)
}

/// A frozen [`Registry`], which is cheap to clone and to share between threads.
#[derive(Clone)]
#[doc(alias = "MLIRContext")]
pub struct Context(Arc<Registry>);

impl Context {
    /// Registers `builtin`, then calls each dialect's `register`.
    pub fn new(dialects: &[fn(&mut Registry)]) -> Self {
        let step = |&register: &fn(&mut Registry)| -> Step { Arc::new(register) };
        Self::from_steps(dialects.iter().map(step).collect())
    }

    /// Returns a new context with all that this one has, and with what `register` adds.
    #[must_use]
    pub fn extended(&self, register: impl Fn(&mut Registry) + Send + Sync + 'static) -> Self {
        let mut steps = self.steps.clone();
        steps.push(Arc::new(register));
        Self::from_steps(steps)
    }

    fn from_steps(steps: Vec<Step>) -> Self {
        let mut registry = Registry::default();
        builtin::register(&mut registry);
        for register in &steps {
            register(&mut registry);
        }
        registry.steps = steps;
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
