"""A net as one C99 header, which is C++ too: its comment, its names and its one function."""

import re
from hashlib import sha256

from atomlab.exporting.blueprint import Blueprint
from atomlab.exporting.c_layers import Source, c_type


def to_header(blueprint: Blueprint) -> bytes:
    name, source = blueprint.name, Source(blueprint)
    ports = _ports(blueprint)
    parameters = [("const " if port == "input" else "") + text for port, text in ports.items()]
    sizes = {
        "INPUTS": blueprint.net.inputs,
        "OUTPUTS": blueprint.net.outputs,
        "MEMORY": blueprint.memory_size,
    }
    parts = [
        "#include <math.h>",
        "\n".join(f"#define {name.upper()}_{key} {size}" for key, size in sizes.items() if size),
        *_double_check(blueprint),
        *source.tables,
        _function(f"void {_entry(blueprint)}", parameters, source.body),
        *_name_function(f"{name}_input_name", blueprint.input_names),
        *_name_function(f"{name}_output_name", blueprint.output_names),
    ]
    code = "\n\n".join(parts)
    # With a guard from the name alone, a second net of that name would be skipped in silence.
    guard = f"{name}_H_{sha256(code.encode()).hexdigest()[:8]}".upper()
    comment = "\n".join(f" * {line}".rstrip() for line in _manual(blueprint))
    return f"/*\n{comment}\n */\n#ifndef {guard}\n#define {guard}\n\n{code}\n\n#endif\n".encode()


def _entry(blueprint: Blueprint) -> str:
    return f"{blueprint.name}_{'act' if blueprint.memory_size else 'forward'}"


def _ports(blueprint: Blueprint) -> dict[str, str]:
    """The function's arrays in order, each with its declaration."""
    macro, real = blueprint.name.upper(), c_type(blueprint.net.weights.dtype)
    return {
        "input": f"{c_type(blueprint.input_dtype)} input[{macro}_INPUTS]",
        **({"memory": f"{real} memory[{macro}_MEMORY]"} if blueprint.memory_size else {}),
        "output": f"{real} output[{macro}_OUTPUTS]",
    }


def _manual(blueprint: Blueprint) -> list[str]:
    ports = _ports(blueprint)
    remarks = {
        "input": " = {0};  // fill in raw values: any scaling is built in",
        "memory": " = {0};  // zero it to start an episode; each call updates it",
        "output": ";",
    }
    lines = [
        *repr(blueprint.net).splitlines(),
        "",
        "Exported by atomlab. It is C99 and C++, allocates nothing and keeps no state of its own.",
        "To call it (link with -lm):",
        "",
        f"    #include {_quoted(blueprint.file_name, in_comment=True)}",
        "",
        *(f"    {text}{remarks[port]}" for port, text in ports.items()),
        f"    {_entry(blueprint)}({', '.join(ports)});",
    ]
    for port, names in ("input", blueprint.input_names), ("output", blueprint.output_names):
        if names:
            lines += ["", f"The {port}s, whose names {blueprint.name}_{port}_name(i) returns:"]
            lines += [
                f"    {port}[{i}]  {_quoted(n, in_comment=True)}" for i, n in enumerate(names)
            ]
    if blueprint.task_name is not None:
        lines += ["", f"To act in {_quoted(blueprint.task_name, in_comment=True)}:"]
        lines += [f"    {line}" for line in blueprint.actions]
    return lines


def _double_check(blueprint: Blueprint) -> list[str]:
    if c_type(blueprint.input_dtype) == "float":
        return []
    return [
        "/* Some microcontrollers' double is only a float, which would blur these inputs. */\n"
        f"typedef char {blueprint.name}_needs_64_bit_double[sizeof(double) >= 8 ? 1 : -1];"
    ]


def _name_function(function: str, names: list[str]) -> list[str]:
    body = [
        "static const char *const names[] = {",
        *(f"    {_quoted(name)}," for name in names),
        "};",
        f'return index >= 0 && index < {len(names)} ? names[index] : "";',
    ]
    return [_function(f"const char *{function}", ["int index"], body)] if names else []


def _function(start: str, parameters: list[str], body: list[str]) -> str:
    lines = (f"    {line}".rstrip() for line in body)
    return "\n".join([f"static inline {start}({', '.join(parameters)})", "{", *lines, "}"])


def _quoted(text: str, *, in_comment: bool = False) -> str:
    """A C string that cannot end a comment or a line, or form a trigraph.

    Beyond ASCII, code gets UTF-8 bytes, which every compiler reads alike, and a comment keeps
    what is printable.
    """

    def escape(match: re.Match[str]) -> str:
        character = match[0]
        if character in '"\\?':
            return "\\" + character
        if in_comment and not character.isascii() and character.isprintable():
            return character
        return "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))

    return '"' + re.sub(r'[^ -~]|["\\]|(?<=\?)\?|(?<=\*)/|/(?=\*)', escape, text) + '"'
