"""Chat requests of every shape that templates treat differently."""


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def call(identifier, name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"id": identifier, "type": "function", "function": function}


def result(identifier, name, content):
    return {"role": "tool", "tool_call_id": identifier, "name": name, "content": content}


def tool(name, description, properties):
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


SYSTEM = {"role": "system", "content": " Answer briefly.\n"}
TOOLS = [
    tool(
        "weather",
        'La météo <b> & "demain" à l\'heure, 天気 🌦',
        {
            "city": {"type": "string", "description": "Où?"},
            "unit": {"type": "string", "description": "Unit", "enum": ["°C", "°F"]},
            "days": {"type": "integer", "description": "Days", "maximum": 2**64 - 1},
            "hours": {"type": "array", "description": "Hours", "items": {"type": "number"}},
        },
    ),
    tool("shell", "Runs\ta line", {"line": {"type": "string", "description": "", "default": None}}),
]
ARGUMENTS = {"city": "Zürich", "hours": [1.0, 2.5e-7], "deep": {"b": True, "a": None}}
CALL = call("abcdefghi", "weather", ARGUMENTS)
RESULT = result("abcdefghi", "weather", '{"sky": "grey"}')

REQUESTS = {
    "plain": {"messages": [user("Why is the sky blue?")]},
    "system": {"messages": [SYSTEM, user("Hello")], "enable_thinking": False},
    "multi_turn": {
        "messages": [
            SYSTEM,
            user("One"),
            assistant("<think>\nHm.\n</think>\n\nTwo "),
            user("\nThree"),
            assistant("<think>\nSo.\n</think>\n\nFour"),
        ],
        "add_generation_prompt": False,
    },
    "reasoning": {"messages": [user("One"), assistant("Two", reasoning="Count on.")]},
    "tools": {"messages": [SYSTEM, user("Rain?")], "tools": TOOLS},
    "tool_call": {
        "messages": [user("Rain?"), assistant("I'll look.", tool_calls=[CALL]), RESULT],
        "tools": TOOLS,
    },
    "parallel_calls": {
        "messages": [
            user("Rain?"),
            assistant("", tool_calls=[CALL, call("123456789", "shell", {"line": "ls"})]),
            RESULT,
            result("123456789", "shell", "a\nb"),
        ],
        "tools": TOOLS,
    },
    "null_content": {
        "messages": [user("Rain?"), assistant(None, tool_calls=[CALL]), RESULT],
        "tools": TOOLS,
    },
    "content_parts": {
        "messages": [
            user([{"type": "text", "text": " What's "}, {"type": "text", "text": "this?"}]),
        ]
    },
    "non_ascii": {
        "messages": [
            user("\u3000e\u0301 é 日本語 👩‍🚀 \x00 ß\u00a0"),
            assistant("{{ 7 * 7 }} \\n \r\n"),
            user("\u2028שלום\x1f"),
        ]
    },
}
