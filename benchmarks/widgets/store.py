"""The external store of the comparison, as a process: `store.py PORT`. It is quick, to slow no peer."""

import itertools
import sys

import uvloop
from aiohttp import web

widgets, by_tag, numbers, calls = {}, {}, itertools.count(1), {"reads": 0, "shown": 0, "writes": 0}


async def find(request):
    calls["reads"] += 1
    ids = request.query.getall("id", None) or by_tag.get(request.query["tag"], ())
    found = [widgets[id] for id in ids if id in widgets]
    calls["shown"] += len(found)
    return web.json_response(found)


async def create(request):
    calls["writes"] += 1
    widget = {**await request.json(), "id": f"widget-{next(numbers)}"}
    widgets[widget["id"]] = widget
    by_tag.setdefault(widget["tag"], set()).add(widget["id"])
    return web.json_response(widget, status=201)


async def change(request):
    calls["writes"] += 1
    widget = widgets.get(request.match_info["id"])
    if widget and request.method == "PATCH":
        widget["size"] = (await request.json())["size"]
    elif widget:
        by_tag[widgets.pop(widget["id"])["tag"]].remove(widget["id"])
    return web.json_response(None, status=200 if widget else 404)


async def counts(_):
    return web.json_response({"widgets": len(widgets), **calls})


app = web.Application()
app.add_routes([web.get("/widgets", find), web.post("/widgets", create), web.get("/counts", counts)])
app.add_routes([web.patch("/widgets/{id}", change), web.delete("/widgets/{id}", change)])
options = {"access_log": None, "loop": uvloop.new_event_loop(), "max_line_size": 2**16}
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), **options)
