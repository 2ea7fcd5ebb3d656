"""Named tuples that are passed to compiled code as one pointer, without reference counting.

A plain named tuple is copied at every call, and Numba's StructRef updates a reference count at
every use of an array. Here the Python object owns all the memory, and compiled code borrows it.
"""

import hashlib
from collections.abc import Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, extending
from numba.core.typing.templates import AttributeTemplate

Fields = TypeVar("Fields", bound=tuple)
_WORD_BYTES = 8
_WORD_TYPE = ir.IntType(8 * _WORD_BYTES)


def make_struct(fields: Fields) -> Fields:
    """Return a struct with the fields of a named tuple. Mutate only the contents of its arrays.

    An array field that compiled code returns is valid only for the lifetime of the struct.
    """
    return fields if isinstance(fields, _Struct) else cast(Fields, _Struct(fields))


class _Struct:
    """Python reads the tuple's fields as attributes; compiled code reads 64-bit words."""

    def __init__(self, fields: Any) -> None:
        vars(self).update(fields._asdict())
        # `_words` holds only addresses, so this list keeps the arrays and nested structs alive.
        self._members = [_Struct(value) if isinstance(value, tuple) else value for value in fields]
        self._numba_type_ = _get_struct_type(fields._fields, self._members)
        self._words = np.array(
            [word for member in self._members for word in _encode_member(member)], np.int64
        )
        self._address = self._words.ctypes.data

    def __reduce__(self) -> Any:
        raise TypeError("A struct contains memory addresses, so it cannot be copied or pickled.")


_STRUCT_TYPE_CACHE: dict[tuple, "_StructType"] = {}


def _get_struct_type(names: tuple[str, ...], members: list[Any]) -> "_StructType":
    """Return the memoised type: `numba.typeof` is slower than a small image's likelihood."""
    key = names, *map(_get_type_key, members)
    if key not in _STRUCT_TYPE_CACHE:
        member_types = map(numba.typeof, members)
        _STRUCT_TYPE_CACHE[key] = _StructType(tuple(zip(names, member_types, strict=True)))
    return _STRUCT_TYPE_CACHE[key]


def _get_type_key(member: Any) -> Any:
    """Return a hashable value that determines the Numba type of `member`."""
    if isinstance(member, np.ndarray):
        return member.dtype, member.ndim, member.flags.num
    return getattr(member, "_numba_type_", type(member))


def _encode_member(member: Any) -> Iterator[int]:
    """Yield an array's address, shape and strides; a struct's address; or a scalar's bits."""
    if isinstance(member, np.ndarray):
        yield from (member.ctypes.data, *member.shape, *member.strides)
    elif isinstance(member, _Struct):
        yield member._address
    else:
        yield int(np.float64(member).view(np.int64) if isinstance(member, float) else member)


class _StructType(types.Type):
    """The Numba type of a struct, with each field's type and its offset in words."""

    def __init__(self, fields: tuple[tuple[str, Any], ...]) -> None:
        self.field_types, self.offsets, offset = dict(fields), {}, 0
        for name, field_type in fields:
            assert field_type == types.float64 or isinstance(
                field_type, types.Array | types.Integer | types.Boolean | _StructType
            ), f"Struct field {name} has the unsupported type {field_type}."
            self.offsets[name] = offset
            offset += 1 + 2 * getattr(field_type, "ndim", 0)
        # A type name that listed every nested field would slow compilation.
        super().__init__("Struct" + hashlib.sha256(repr(fields).encode()).hexdigest()[:16])


extending.register_model(_StructType)(extending.models.OpaqueModel)


@extending.unbox(_StructType)
def _unbox_struct(struct_type: _StructType, struct: Any, context: Any) -> Any:
    address = context.pyapi.object_getattr_string(struct, "_address")
    pointer = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return extending.NativeValue(pointer)


@extending.infer_getattr
class _StructAttributeTemplate(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, struct_type: _StructType, name: str) -> Any:  # type: ignore[override]
        return struct_type.field_types.get(name)


@extending.lower_getattr_generic(_StructType)
def _load_field(
    context: Any, builder: Any, struct_type: _StructType, struct_pointer: Any, name: str
) -> Any:
    """Generate the code that decodes field `name` from the words of `_encode_member`."""

    def load_word(index: int, llvm_type: Any = _WORD_TYPE) -> Any:
        byte_offset = _WORD_BYTES * (struct_type.offsets[name] + index)
        pointer = cgutils.pointer_add(builder, struct_pointer, byte_offset)
        value = builder.load(builder.bitcast(pointer, llvm_type.as_pointer()))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    field_type = struct_type.field_types[name]
    if isinstance(field_type, types.Integer | types.Boolean):
        return context.cast(builder, load_word(0), types.int64, field_type)
    if not isinstance(field_type, types.Array):
        return load_word(0, context.get_value_type(field_type))
    array, ndim = context.make_array(field_type)(context, builder), field_type.ndim
    context.populate_array(
        array,
        data=load_word(0, array.data.type),
        shape=[load_word(1 + axis) for axis in range(ndim)],
        strides=[load_word(1 + ndim + axis) for axis in range(ndim)],
        itemsize=context.get_abi_sizeof(context.get_data_type(field_type.dtype)),
        meminfo=None,
    )
    return array._getvalue()
