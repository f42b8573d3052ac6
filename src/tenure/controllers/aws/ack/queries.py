"""The jq expressions of FieldExports.

Anyone who can make a FieldExport chooses one, and jq can read the environment, loop and fill memory. So
all but a plain path runs in a process of its own, with no environment and with limits.
"""

from __future__ import annotations

import asyncio
import json
import re
import sys
from typing import Any

from tenure import Failure
from tenure.controllers.aws.connection.errors import terminal

_STEP = re.compile(r"\.([A-Za-z_][A-Za-z0-9_]*)|\[([0-9]{1,9})\]")
_PLAIN = re.compile(rf"(?=\.)(?:{_STEP.pattern})+")
_CPU_SECONDS = 2
_WALL_SECONDS = 60
_LONGEST_RESULT = 1 << 20  # More would not fit into a ConfigMap.

# Inside parentheses, `import` and `include`, which read files, are syntax errors.
_CHILD = f"""
import json, resource, sys
path, expression, document = json.load(sys.stdin)
sys.path[:] = path
import jq
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_CPU, ({_CPU_SECONDS}, {_CPU_SECONDS}))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (1 << 28, 1 << 28))
try:
    result = json.dumps(next(iter(jq.compile("(" + expression + "\\n)").input_value(document)), None))
except ValueError as error:
    sys.exit(str(error)[:500])
print(result) if len(result) <= {_LONGEST_RESULT} else sys.exit("its result is over 1 MiB")
"""


async def first_result(expression: str, document: Any) -> Any:
    """None if there is none. Raises a permanent Failure if jq cannot parse or run the expression."""
    if _PLAIN.fullmatch(expression):
        try:
            return _follow(expression, document)
        except TypeError:
            pass  # Let jq produce the error message.
    return await _in_jq(expression, document)


def _follow(path: str, value: Any) -> Any:
    for key, index in _STEP.findall(path):
        if value is None:
            return None
        if not isinstance(value, dict if key else list):
            raise TypeError
        value = value.get(key) if isinstance(value, dict) else next(iter(value[int(index) :]), None)
    return value


async def _in_jq(expression: str, document: Any) -> Any:
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-I", "-S", "-c", _CHILD, stdin=pipe, stdout=pipe, stderr=pipe, env={}
    )
    try:
        async with asyncio.timeout(_WALL_SECONDS):
            output, errors = await child.communicate(json.dumps([sys.path, expression, document]).encode())
    except TimeoutError:
        raise Failure("PathSlow", f"spec.from.path gave no result within {_WALL_SECONDS} s") from None
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode == 0 and output:
        return json.loads(output)
    why = " ".join(errors.decode(errors="replace").split())[-500:] if child.returncode == 1 else ""
    raise terminal("InvalidPath", f"spec.from.path: {why or 'it needs too much time or memory'}")
