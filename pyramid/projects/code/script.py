"""The definitions, imports and calls of JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import ClassVar

from tree_sitter import Node

from pyramid.projects.code import walker as w
from pyramid.projects.code.walker import Scope, Step, Walker, child, children, then, words

_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_WRAPPER = re.compile(r"\b(?:useCallback|debounce|throttle|memoize|memo|cache|once)$")
_TYPE = re.compile(
    r"[:\s]*(?:readonly )?(?:Promise<)?(?:(Array|Set|ReadonlyArray)<)?([\w$.]+)(?:<.*>)?(\[\])?"
)


def _typed(annotation: Node | None) -> str:
    found = _TYPE.match(words(annotation)[:300])
    if not found or found[2] in ("any", "unknown"):
        return w.UNKNOWN
    return then(found[2], w.CALL, *[w.LIST] * bool(found[1] or found[3]))


def _required(node: Node | None) -> str | None:
    if node and node.type == "await_expression":
        node = next(iter(children(node)), None)
    if node and node.type == "call_expression" and words(child(node, "function")) in ("require", "import"):
        return words(child(node, "arguments")).strip("()\"'` \n")
    return None


def _wrapped(name: str, node: Node | None) -> Node | None:
    """The function in `const Button = memo(() => …)`. Most calls that take a function don't return one."""
    returns_one = re.match(r"[A-Z][a-z]|use[A-Z]", name) or _WRAPPER.search(
        words(child(node, "function"))[:200]
    )
    while returns_one and node and node.type == "call_expression":
        if (node := next(iter(children(child(node, "arguments"))), None)) and node.type in _FUNCTIONS:
            return node
    return None


class Script(Walker):
    members: ClassVar = {"member_expression": ("object", "property")}
    calls: ClassVar = {"call_expression": "function", "new_expression": "constructor"}
    wrappers: ClassVar = ("await_expression", "parenthesized_expression", "non_null_expression")
    literals: ClassVar = ("string", "template_string", "number", "array", "regex")

    def other_value(self, node: Node, scope: Scope, depth: int) -> str:
        if node.type in ("this", "super"):
            return then(self.instance(scope), *[w.BASE] * (node.type == "super"))
        if node.type == "subscript_expression":
            return then(self.value(child(node, "object"), scope, depth), w.INDEX)
        return _typed(children(node)[-1]) if node.type == "as_expression" else w.UNKNOWN

    def _function(self, name: str, node: Node, named: Node, scope: Scope) -> Iterable[Step]:
        inner = (
            scope.inner(name, "function")
            if name
            else Scope(scope.name, "function", scope.owner, {**scope.values})
        )
        if name:
            kind = "method" if scope.kind == "class" else "function"
            is_getter = any(each.type == "get" for each in node.children)
            self.define(
                inner.name, "property" if is_getter else kind, named, [_typed(child(node, "return_type"))]
            )
        for each in (*children(child(node, "parameters")), child(node, "parameter")):
            target, chain = child(each, "pattern") or child(each, "left") or each, _typed(child(each, "type"))
            yield self.bind(target, chain, inner)
            if each and name == "constructor" and re.match(r"private|public|protected|readonly", words(each)):
                self.define(f"{scope.owner}.{words(target)}", "variable", each, [chain])
        yield child(node, "parameters"), scope
        yield child(node, "body"), inner

    def on_function_declaration(self, node: Node, scope: Scope) -> Iterable[Step]:
        return self._function(words(child(node, "name")), node, node, scope)

    def on_arrow_function(self, node: Node, scope: Scope) -> Iterable[Step]:
        return self._function("", node, node, scope)

    def on_class_declaration(self, node: Node, scope: Scope) -> Iterable[Step]:
        inner = scope.inner(words(child(node, "name")) or "default", "class")
        heritage = " ".join(
            words(e) for e in children(node) if e.type in ("class_heritage", "extends_type_clause")
        )
        bases = [
            each
            for each in re.findall(r"[\w$.]+", re.sub(r"<.*?>", "", heritage))
            if each not in ("extends", "implements")
        ]
        self.define(inner.name, "class" if "class" in node.type else "type", node, bases)
        return [(child(node, "body"), inner)]

    on_generator_function_declaration = on_method_definition = on_function_declaration
    on_method_signature = on_abstract_method_signature = on_function_declaration
    on_function_expression = on_generator_function = on_arrow_function
    on_abstract_class_declaration = on_interface_declaration = on_class = on_class_declaration
    on_return_statement = Walker.returns

    def on_type_alias_declaration(self, node: Node, scope: Scope) -> Iterable[Step]:
        self.define(scope.qualified(words(child(node, "name"))), "type", node)
        return ()

    on_enum_declaration = on_type_alias_declaration

    def on_variable_declarator(self, node: Node, scope: Scope) -> Iterable[Step]:
        target, value = child(node, "name") or child(node, "property"), child(node, "value")
        if (module := _required(value)) is not None and target:
            parts = [(child(e, "value") or e, child(e, "key") or e) for e in children(target)]
            bound = [(words(local), words(name)) for local, name in parts] or [(words(target), "")]
            self.imports += [(local, module, name, node.start_point[0] + 1) for local, name in bound]
            return ()
        if value and value.type in _FUNCTIONS:
            return self._function(words(target), value, node, scope)
        if wrapped := _wrapped(words(target), value):
            return self._function(words(target), wrapped, node, scope)
        if (
            value
            and value.type == "object"
            and scope.kind == "module"
            and target
            and target.type == "identifier"
        ):
            self.define(words(target), "variable", node)
            return [(value, scope.inner(words(target), "class"))]
        chain = _typed(child(node, "type")) if child(node, "type") else self.value(value, scope)
        return [(value, scope), self.bind(target, chain, scope)]

    on_public_field_definition = on_field_definition = on_property_signature = on_variable_declarator

    def on_pair(self, node: Node, scope: Scope) -> Iterable[Step]:
        value, key = child(node, "value"), words(child(node, "key"))
        if value and value.type in _FUNCTIONS and scope.kind != "function" and key.isidentifier():
            return self._function(key, value, node, scope)
        return [(value, scope)]

    def on_assignment_expression(self, node: Node, scope: Scope) -> Iterable[Step]:
        left, right = child(node, "left"), child(node, "right")
        exported = re.fullmatch(r"(?:module\.)?exports(?:\.([\w$]+))?", words(left))
        if right and right.type in _FUNCTIONS:
            if exported:
                return self._function(exported[1] or "default", right, node, scope)
            if method := re.fullmatch(r"([\w$]+)\.prototype\.([\w$]+)", words(left)):
                return self._function(method[2], right, node, scope.inner(method[1], "class"))
        if exported and right and right.type == "identifier" and words(right) != exported[1]:
            self.define(exported[1] or "default", "variable", node, [words(right)])
        return [(right, scope), (left, scope), self.bind(left, self.value(right, scope), scope)]

    def on_for_in_statement(self, node: Node, scope: Scope) -> Iterable[Step]:
        right = child(node, "right")
        bound = self.bind(child(node, "left"), then(self.value(right, scope), w.EACH), scope)
        return [(right, scope), bound, (child(node, "body"), scope)]

    def on_jsx_opening_element(self, node: Node, scope: Scope) -> Iterable[Step]:
        if words(name := child(node, "name"))[:1].isupper():
            self.call(name, scope)
        return [(each, scope) for each in children(node)]

    on_jsx_self_closing_element = on_jsx_opening_element

    def on_import_statement(self, node: Node, scope: Scope) -> Iterable[Step]:
        module, line = words(child(node, "source")).strip("\"'"), node.start_point[0] + 1
        bound = [("*" if node.type == "export_statement" and len(children(node)) == 1 else "", "")]
        waiting = children(node)
        while waiting:
            if (each := waiting.pop()).type.endswith("_specifier"):
                bound.append((words(child(each, "alias") or child(each, "name")), words(child(each, "name"))))
            elif each.type == "identifier":
                is_default = each.parent and each.parent.type == "import_clause"
                bound.append((words(each), "default" if is_default else ""))
            else:
                waiting += children(each)
        self.imports += [(local, module, name, line) for local, name in bound[1:] or bound]
        return ()

    def on_export_statement(self, node: Node, scope: Scope) -> Iterable[Step]:
        if child(node, "source"):
            return self.on_import_statement(node, scope)
        value = child(node, "declaration") or child(node, "value")
        if value and any(each.type == "default" for each in node.children):
            if value.type in _FUNCTIONS:
                return self._function("default", value, node, scope)
            self.define(
                "default", "variable", node, [words(child(value, "name")) or self.value(value, scope)]
            )
        for each in (each for clause in children(node) for each in children(clause)):
            if each.type == "export_specifier" and (alias := words(child(each, "alias"))):
                self.define(alias, "variable", each, [words(child(each, "name"))])
        return [(each, scope) for each in children(node)]
