"""The hooks and MCP servers that a plugin brings."""

from plait.skills.claude_settings import Json, Plugin, as_list, read_json, table


def hooks_of(plugin: Plugin) -> list[Json]:
    """Each source's hooks, by event."""
    return _parts(plugin, "hooks", "hooks/hooks.json")


def servers_of(plugin: Plugin) -> list[str]:
    return [name for servers in _parts(plugin, "mcpServers", ".mcp.json") for name in servers]


def _parts(plugin: Plugin, key: str, usual_file: str) -> list[Json]:
    sources = (usual_file, *as_list(plugin.manifest.get(key)), *as_list(plugin.entry.get(key)))
    found = (read_json(f"{plugin.folder}/{s}") if isinstance(s, str) else table(s) for s in sources)
    return [part for whole in found if (part := table(whole.get(key, whole)))]
