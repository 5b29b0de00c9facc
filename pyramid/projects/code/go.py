"""Go's definitions, imports and calls."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import ClassVar

from tree_sitter import Node

from pyramid.projects.code import walker as w
from pyramid.projects.code.walker import Scope, Step, Walker, child, children, then, words

_TYPE = re.compile(r"(\[\d*\]|map\[[^\]]*\])?\*?([\w.]+)")


def _typed(type: Node | None) -> str:
    found = _TYPE.match(words(type))
    if not found or found[2] in ("func", "interface", "any", "chan", "struct"):
        return w.UNKNOWN
    return then(found[2], w.CALL, *[w.LIST] * bool(found[1]))


class Go(Walker):
    members: ClassVar = {"selector_expression": ("operand", "field")}
    calls: ClassVar = {"call_expression": "function"}
    wrappers: ClassVar = ("parenthesized_expression", "unary_expression", "expression_list")
    literals: ClassVar = ("interpreted_string_literal", "raw_string_literal", "int_literal")

    def other_value(self, node: Node, scope: Scope, depth: int) -> str:
        if node.type == "index_expression":
            return then(self.value(child(node, "operand"), scope, depth), w.INDEX)
        is_typed = node.type in ("composite_literal", "type_assertion_expression")
        return _typed(child(node, "type")) if is_typed else w.UNKNOWN

    def call(self, callee: Node | None, scope: Scope) -> None:
        is_generic = callee and callee.type == "index_expression"
        super().call(child(callee, "operand") if is_generic else callee, scope)

    def on_type_conversion_expression(self, node: Node, scope: Scope) -> Iterable[Step]:
        """By syntax alone, `Map[int](x)` is a conversion."""
        if name := words(child(child(node, "type"), "type")):
            self.made[scope.name, node.start_point[0] + 1, name] = None
        return [(child(node, "operand"), scope)]

    def on_function_declaration(self, node: Node, scope: Scope) -> Iterable[Step]:
        receiver, name = children(child(node, "receiver")), words(child(node, "name"))
        if receiver:
            scope = scope.inner(_typed(child(receiver[0], "type")).partition(".")[0], "class")
        inner = (
            scope.inner(name, "function")
            if name
            else Scope(scope.name, "function", scope.owner, {**scope.values})
        )
        result = child(node, "result")
        if result and result.type == "parameter_list":
            result = child(next(iter(children(result)), None), "type")
        if name:
            self.define(inner.name, "method" if scope.kind == "class" else "function", node, [_typed(result)])
        for parameter in (*receiver, *children(child(node, "parameters"))):
            for each in parameter.children_by_field_name("name"):
                inner.values[words(each)] = _typed(child(parameter, "type"))
        return [(child(node, "body"), inner)]

    on_method_declaration = on_func_literal = on_method_elem = on_function_declaration

    def on_type_spec(self, node: Node, scope: Scope) -> Iterable[Step]:
        inner, body = scope.inner(words(child(node, "name")), "class"), child(node, "type")
        fields = [
            each for listed in children(body) for each in children(listed) if each.type == "field_declaration"
        ]
        embedded = [
            _typed(child(each, "type")).removesuffix(f".{w.CALL}")
            for each in fields
            if not child(each, "name")
        ]
        self.define(inner.name, "type" if body and body.type == "interface_type" else "class", node, embedded)
        return [(body, inner)]

    def on_var_spec(self, node: Node, scope: Scope) -> Iterable[Step]:
        declared, value = child(node, "type"), child(node, "value") or child(node, "right")
        targets = node.children_by_field_name("name") or children(child(node, "left"))
        # Of a function's several results, only the first is known.
        chains = [self.value(each, scope) for each in children(value)] + [w.UNKNOWN] * len(targets)
        yield value, scope
        for target, chain in zip(targets, chains, strict=False):
            yield self.bind(target, _typed(declared) if declared else chain, scope)

    on_const_spec = on_short_var_declaration = on_field_declaration = on_var_spec

    def on_range_clause(self, node: Node, scope: Scope) -> Iterable[Step]:
        right = child(node, "right")
        chains = (w.UNKNOWN, then(self.value(right, scope), w.EACH))
        yield right, scope
        for target, chain in zip(children(child(node, "left")), chains, strict=False):
            yield self.bind(target, chain, scope)

    def on_import_spec(self, node: Node, scope: Scope) -> Iterable[Step]:
        module = words(child(node, "path")).strip('"`')
        name = words(child(node, "name")) or re.sub(r"[/.]v\d+$", "", module).rpartition("/")[2]
        self.imports.append(("*" if name == "." else name, module, "", node.start_point[0] + 1))
        return ()
