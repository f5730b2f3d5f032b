//! What a class declares. The code of its methods is decoded later.

use std::borrow::Cow;

use indexmap::IndexMap;
use noak::AccessFlags;
use noak::reader::attributes::{Code, ConstantValue, NestHost, NestMembers, PermittedSubclasses};
use quad_ir::Type;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::damage::{Result, refuse};
use crate::pool::{Member, Pool};
use crate::{descriptor, platform};

/// The JVM's limit on the bytecode of a method.
const MAX_CODE_BYTES: usize = 65_535;

/// A member's name and descriptor.
pub type Key<'a> = (Cow<'a, str>, Cow<'a, str>);

/// A class or an interface.
pub struct Class<'a> {
    pub file: noak::reader::Class<'a>,
    /// Its binary name, with dots.
    pub name: String,
    /// The folder of the archive that must be on the class path for the JVM to find it, if any would do.
    pub root: Option<&'a str>,
    pub superclass: Option<String>,
    pub interfaces: Vec<String>,
    /// If it is sealed, the classes that may extend or implement it.
    pub permitted: Option<FxHashSet<String>>,
    /// The class whose nest it claims to be in, and the classes that it allows in its own.
    pub nest_host: Option<String>,
    pub nest_members: FxHashSet<String>,
    /// The known classes of the platform that it mentions.
    pub platform_classes: Vec<&'static str>,
    pub fields: IndexMap<Key<'a>, Field, FxBuildHasher>,
    pub methods: IndexMap<Key<'a>, Method<'a>, FxBuildHasher>,
}

/// A field, static or not.
pub struct Field {
    pub flags: AccessFlags,
    /// The index of the constant that it starts as, if it is static.
    pub constant: Option<u16>,
}

/// A method, with or without code.
pub struct Method<'a> {
    /// The name of its function: class, name and descriptor.
    pub full_name: String,
    pub flags: AccessFlags,
    pub body: Option<Body<'a>>,
}

/// The code of a method.
pub struct Body<'a> {
    pub code: Code<'a>,
    /// The instructions of `code`, undecoded.
    pub bytes: &'a [u8],
    /// How many of the class's methods with code come before this one.
    pub ordinal: usize,
}

impl<'a> Class<'a> {
    /// Reads the class file that is at `path` in its archive.
    pub fn read(bytes: &'a [u8], path: &'a str) -> Result<Class<'a>> {
        if !bytes.starts_with(&[0xca, 0xfe, 0xba, 0xbe]) {
            refuse!("it does not start with the bytes CA FE BA BE");
        }
        let file = noak::reader::Class::new(bytes)?;
        let pool = Pool::new(&file);
        let name = pool.class(file.this_class())?;
        let superclass = file.super_class().map(|index| pool.class(index)).transpose()?;
        let interfaces = file.interfaces().iter().map(|index| pool.class(index?)).collect::<Result<_>>()?;
        let fields = read_fields(&file, &pool)?;
        let methods = read_methods(&file, &pool)?;
        let permitted = permitted_subclasses(&file, &pool)?;
        let (nest_host, nest_members) = read_nest(&file, &pool)?;
        let mentioned =
            pool.class_names().filter(|name| name.len() < 64 && name.as_bytes().starts_with(b"java/"));
        let platform_classes = mentioned
            .filter_map(|name| Some(platform::known(&name.to_str()?.replace('/', "."))?.name))
            .collect();
        let folder = path.strip_suffix(".class").and_then(|path| path.strip_suffix(&name.replace('.', "/")));
        let root = folder.filter(|folder| folder.is_empty() || folder.ends_with('/'));
        Ok(Class {
            file,
            name,
            root,
            superclass,
            interfaces,
            permitted,
            nest_host,
            nest_members,
            platform_classes,
            fields,
            methods,
        })
    }

    pub fn is(&self, flag: AccessFlags) -> bool {
        self.file.access_flags().contains(flag)
    }

    /// Whether `user` can find this class, and may name it (JVMS 5.4.4).
    pub fn is_visible_to(&self, user: &Class<'_>) -> bool {
        self.is_found_by(user) && (self.is(AccessFlags::PUBLIC) || self.shares_package_with(user))
    }

    /// Whether this is the class that `user` means by its name.
    pub fn is_found_by(&self, user: &Class<'_>) -> bool {
        self.root == user.root || self.root == Some("")
    }

    pub fn shares_package_with(&self, other: &Class<'_>) -> bool {
        self.root == other.root && self.package() == other.package()
    }

    fn package(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(package, _)| package)
    }

    /// The methods that have code, in order.
    pub fn bodies(&self) -> impl Iterator<Item = (&Key<'a>, &Method<'a>, &Body<'a>)> {
        self.methods.iter().filter_map(|(key, method)| Some((key, method, method.body.as_ref()?)))
    }

    /// Whether initialising this class runs code of its own.
    pub fn has_initializer(&self) -> bool {
        self.methods.contains_key(&("<clinit>".into(), "()V".into()))
    }
}

fn permitted_subclasses<'a>(
    file: &noak::reader::Class<'a>,
    pool: &Pool<'_, 'a>,
) -> Result<Option<FxHashSet<String>>> {
    let Some(attribute) = pool.attributes(file.attributes(), "PermittedSubclasses")?.pop() else {
        return Ok(None);
    };
    let classes = pool.decode::<PermittedSubclasses>(&attribute)?.classes();
    classes.iter().map(|index| pool.class(index?)).collect::<Result<_>>().map(Some)
}

fn read_nest<'a>(
    file: &noak::reader::Class<'a>,
    pool: &Pool<'_, 'a>,
) -> Result<(Option<String>, FxHashSet<String>)> {
    let host = pool.attributes(file.attributes(), "NestHost")?.pop();
    let host = host.map(|it| pool.class(pool.decode::<NestHost>(&it)?.host_class())).transpose()?;
    let mut members = FxHashSet::default();
    for attribute in pool.attributes(file.attributes(), "NestMembers")? {
        for index in pool.decode::<NestMembers>(&attribute)?.classes() {
            members.insert(pool.class(index?)?);
        }
    }
    Ok((host, members))
}

fn read_fields<'a>(
    file: &noak::reader::Class<'a>,
    pool: &Pool<'_, 'a>,
) -> Result<IndexMap<Key<'a>, Field, FxBuildHasher>> {
    let mut fields = IndexMap::default();
    for field in file.fields() {
        let field = field?;
        let constant = pool.attributes(field.attributes(), "ConstantValue")?.pop();
        let constant = constant.map(|it| pool.decode::<ConstantValue>(&it)).transpose()?;
        let declared =
            Field { flags: field.access_flags(), constant: constant.map(|it| it.value().as_u16()) };
        fields.insert((pool.text(field.name())?, pool.text(field.descriptor())?), declared);
    }
    Ok(fields)
}

fn read_methods<'a>(
    file: &noak::reader::Class<'a>,
    pool: &Pool<'_, 'a>,
) -> Result<IndexMap<Key<'a>, Method<'a>, FxBuildHasher>> {
    let mut methods = IndexMap::default();
    let mut ordinal = 0;
    for method in file.methods() {
        let method = method?;
        let (name, descriptor) = (pool.text(method.name())?, pool.text(method.descriptor())?);
        let member = Member { class: pool.class(file.this_class())?, name, descriptor };
        let (full_name, flags) = (member.to_string(), method.access_flags());
        let receiver = (!flags.contains(AccessFlags::STATIC)).then_some(Type::ANYREF);
        descriptor::method_signature(&member.descriptor, receiver, |_| Type::ANYREF)?;
        let body = match pool.attributes(method.attributes(), "Code")?.pop() {
            Some(code) => {
                Some(Body { code: pool.decode(&code)?, bytes: instruction_bytes(code.content())?, ordinal })
            }
            None => None,
        };
        ordinal += usize::from(body.is_some());
        let method = Method { full_name, flags, body };
        if let Some(twin) = methods.insert((member.name, member.descriptor), method) {
            refuse!("`{}` is declared twice", twin.full_name.escape_debug());
        }
    }
    Ok(methods)
}

/// A `Code` attribute starts with two sizes of two bytes, a length of four, and the instructions.
fn instruction_bytes(attribute: &[u8]) -> Result<&[u8]> {
    if let [_, _, _, _, 0, 0, high, low, rest @ ..] = attribute
        && let Some(bytes @ [_, ..]) = rest.get(..u16::from_be_bytes([*high, *low]).into())
    {
        return Ok(bytes);
    }
    refuse!("a method's code must take between 1 and {MAX_CODE_BYTES} bytes")
}
