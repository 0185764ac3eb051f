"""Random Jinja, mostly well typed, for comparing two interpreters."""

import random

VARIABLES = {
    "s": " Éa, b'ß\n日本 ΣΑΣ-x\t",
    "n": 3,
    "xs": [3, -1, 2, 3],
    "d": {"b": 1, "A": 'q"<é>', "items": [1.5, None, {}], "c": {"k": True}},
    "rows": [{"k": "b", "v": 2}, {"k": "A", "v": 1}, {"k": "a", "v": 2, "w": None}],
}


def choices(text):
    return [choice.strip() for choice in text.replace("\n", " ¦ ").split(" ¦ ") if choice.strip()]


# A capital letter after $ stands for another rule: String, Integer, Float, Boolean, List, Dict,
# Any, a Variable's name, or a Template. The first list of each pair ends the recursion.
RULES = {
    "S": (
        choices(r"""s ¦ d.A ¦ '' ¦ 'a' ¦ ', ' ¦ ' 1_2 ' ¦ '-2.5e1' ¦ 'a\n\nb\r\n' ¦ 'aaa' 'b'
            "\x07é\u200b😀\\" ¦ 'ǆ ﬁ İ'"""),
        choices("""($S + $S) ¦ ($A ~ $A) ¦ ($S * $I) ¦ $S[$I:$I] ¦ $S[$I::$I] ¦ $S[:$I] ¦ $S[$I]
            $S.strip() ¦ $S.lstrip($S) ¦ $S.rstrip($S) ¦ $S.upper() ¦ $S.lower() ¦ $S.title()
            $S.capitalize() ¦ $S.replace($S, $S) ¦ $S.replace($S, $S, $I) ¦ $S.join($S)
            $S.removeprefix($S) ¦ $S.removesuffix($S) ¦ ($A|trim) ¦ ($A|upper) ¦ ($A|title)
            ($A|capitalize) ¦ ($A|string) ¦ ($A|tojson) ¦ ($A|tojson(indent=$I, sort_keys=$B))
            ($A|tojson(true, separators=(',', ':'))) ¦ ($L|join($S)) ¦ ($S|indent($I, $B, $B))
            ($A|replace($A, $A)) ¦ ($S|reverse) ¦ ($S|safe + $S) ¦ ($S + $A|e) ¦ ($S|last)
            ('%s, %r%%' % ($A, $A)) ¦ ('%d'|format($I)) ¦ '{}{{{k}}}'.format($A, k=$A)"""),
    ),
    "I": (
        choices("n ¦ 0 ¦ 1 ¦ 2 ¦ 7 ¦ (-1) ¦ (-3)"),
        choices("""($I + $I * $I) ¦ ($I - $I - $I) ¦ ($I // $I) ¦ ($I % $I) ¦ (n ** $I) ¦ (-$I)
            ($A|length) ¦ ($A|int) ¦ ($I|abs) ¦ $S.find($S) ¦ $S.rfind($S) ¦ $S.count($S)
            $L.count($A) ¦ $L.index($I) ¦ ($L|sum) ¦ (rows|sum(attribute='v')) ¦ ($B + $B)"""),
    ),
    "F": (
        choices("0.1 ¦ 2.5 ¦ 1e16 ¦ 1e15 ¦ 1.5e-5 ¦ 0.0001 ¦ 0.0 ¦ 123456.789"),
        choices("""($I / $I) ¦ ($F * $F) ¦ ($F - $I) ¦ ($F // $F) ¦ ($F % $I) ¦ (-$F) ¦ ($A|float)
            ($F|round) ¦ ($F|round(2))"""),
    ),
    "B": (
        choices("true ¦ False"),
        choices("""($A == $A) ¦ ($A != $A) ¦ ($I < $I <= $F) ¦ ($S > $S) ¦ ($L >= $L) ¦ (not $A)
            ($A in $A) ¦ ($S not in $S) ¦ ($A is defined) ¦ ($A is not none) ¦ ($A is string)
            ($A is mapping) ¦ ($A is sequence) ¦ ($A is iterable) ¦ ($A is number) ¦ ($I is odd)
            ($A is integer) ¦ ($A is boolean) ¦ ($A is true) ¦ ($A is sameas false) ¦ $S.isalpha()
            ($A is callable) ¦ ($I is divisibleby 2) ¦ $S.startswith($S) ¦ $S.endswith(($S, $S))
            (not $A == $A) ¦ $S.isspace()"""),
    ),
    "L": (
        choices("xs ¦ rows ¦ d['items'] ¦ [] ¦ ['b', 'B', 'a']"),
        choices("""[$A, $A] ¦ ($A,) ¦ ($L + $L) ¦ ($L * $I) ¦ $L[$I:] ¦ $L[:$I:$I] ¦ ($A|list)
            $S.split() ¦ $S.split($S) ¦ $S.split(none, $I) ¦ $S.rsplit($S, $I) ¦ $S.splitlines($B)
            ($L|sort(reverse=$B)) ¦ (rows|sort(attribute='v,k')) ¦ ($L|unique|list) ¦ $D.keys()
            ($L|reverse|list) ¦ ($D|dictsort) ¦ ($D|items|list) ¦ $D.items() ¦ $D.values()
            ($L|map('string')|list) ¦ ($L|map(attribute='w', default=$A)|list) ¦ ($L|select|list)
            ($L|reject('eq', $A)|list) ¦ ($L|selectattr('k', 'in', $S)|list)
            (rows|rejectattr('w', 'defined')|list) ¦ (range($I, $I, $I)|list)"""),
    ),
    "D": (
        choices("d ¦ d.c ¦ {} ¦ rows.0"),
        choices("{$S: $A, $S: $A} ¦ {$I: $A, $B: $A} ¦ dict($D, k=$A) ¦ dict(*[$D], **{$S: $A})"),
    ),
    "A": (
        choices("none ¦ missing ¦ $V ¦ $S ¦ $I ¦ $F ¦ $L ¦ $D"),
        choices("""$S ¦ $S ¦ $I ¦ $F ¦ $B ¦ $L ¦ $D ¦ ($A or $A and $A) ¦ ($A if $A else $A)
            ($A if $B) ¦ ($A|default($A, $B)) ¦ $D.get($S) ¦ $D.get('b', $A) ¦ $D[$A] ¦ ($A).k
            $L[$I] ¦ ($A|first) ¦ ($L|last) ¦ ($L|min) ¦ ($L|max) ¦ ($A + $A)"""),
    ),
    "V": (choices("n ¦ s ¦ x"), choices("n ¦ s ¦ x")),
    "T": (
        ["a", " ", "\n", "  \n\t", " b\n ", "{{< $V >}}", "{{ ns.v }}", "{#< note >#}"],
        choices("""$T$T$T ¦ $T$T$T ¦ $T{{< $A >}}$T ¦ $T{%< set $V = $I >%}$T
            {%< set ns.v = ns.v ~ $V >%}$T ¦ {%< set $V, $V = $I, $S >%}$T
            $T{%< if $B >%}$T{%< elif $V >%}$T{%< else >%}$T{%< endif >%}$T
            $T{%< for $V in $L >%}$T{{ loop.index0 }}{{ loop.last }}$T{%< endfor >%}$T
            {% for $V in xs if ns.v|length < 2 %}$T{% set ns.v = ns.v ~ loop.previtem %}{% endfor %}
            {% for x in xs if x > $I %}{{ loop.revindex ~ loop.nextitem }}{% else %}$T{% endfor %}
            {% for x in $L %}$T{% if $B %}{% break %}{% endif %}$T{% else %}$T{% endfor %}
            {% for x in xs %}{% if $B %}{% continue %}{% endif %}{{ loop.cycle(1, 2) }}{% endfor %}
            {%< set $V >%}$T{%< endset >%}$T ¦ {% filter upper %}$T{% endfilter %}
            {%< macro m(x, y=$V) >%}$T{{ y }}{%< endmacro >%}$T{{ m($I) }}$T{{ m(y=$S) }}
            {% generation %}$T{% endgeneration %} ¦ $T{%< raw %} {{ x }} {%< endraw >%}$T"""),
    ),
}


def expand(rule, depth, generator):
    leaves, branches = RULES[rule]
    stops = depth <= 0 or generator.random() < 0.1
    first, *rest = generator.choice(leaves if stops else branches).split("$")
    return first + "".join(expand(part[0], depth - 1, generator) + part[1:] for part in rest)


def random_expression(seed):
    generator = random.Random(seed)
    return "{{ " + expand(generator.choice("SSIFBLA"), 1 + seed % 3, generator) + " }}"


def random_template(seed):
    """Statements, with a random white-space sign wherever < or > touches a delimiter."""
    generator = random.Random(seed)
    source = "{% set ns = namespace(v='') %}" + expand("T", 3, generator)
    for mark in ["{%<", "{{<", "{#<", ">%}", ">#}", ">}}"]:
        while mark in source:
            sign = generator.choice(["", "", "-", "" if mark == ">}}" else "+"])
            source = source.replace(mark, mark.replace("<", sign).replace(">", sign), 1)
    return source
