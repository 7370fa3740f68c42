"""The 18 RPC methods, for one request. Each is named as in the API, with ``_`` for the dot."""

import platform
import sys
from datetime import UTC, datetime
from typing import Any

import msgspec

import vagus
from vagus import Actor, NoAnswerer, Refused, codec
from vagus.bus.topics import telemetry, usage
from vagus.bus.topics.usage_tables import DayTables, KeepDshMode, ListEvents, ListIncompleteDays, TabulateUsage
from vagus.plugins.usage.dsh_api import shapes
from vagus.plugins.usage.dsh_api.parameters import ApiError, Params, Window, clamped, one_of, settings_patch, window
from vagus.plugins.usage.dsh_api.shapes import Json
from vagus.plugins.usage.shared.exports import MIME_TYPES, as_csv, as_ndjson
from vagus.plugins.usage.shared.zones import local_day

NAMES = (
    "overview", "plugins", "plugin", "capabilities", "env", "series", "events", "settings.get", "settings.set",
    "consent.get", "consent.set", "report.preview", "report.now", "report.clear", "data.delete", "export",
    "diagnostics", "reset",
)  # fmt: skip
PAGE, LARGEST_PAGE = 50, 200


class Methods:
    def __init__(self, asker: Actor, *, authorized: bool) -> None:
        self._asker = asker
        self._authorized = authorized
        self.today = local_day(asker.now())
        #: Those of the range that the request is about.
        self.incomplete_days: tuple[str, ...] = ()

    async def tables(self, days: Window | None) -> DayTables:
        """The figures of the range that the request is about. None is all time."""
        await self.note_gaps(days)
        return await self._asker.ask(TabulateUsage(*_ends(days)))

    async def note_gaps(self, days: Window | None = None) -> None:
        self.incomplete_days = await self._asker.ask(ListIncompleteDays(*_ends(days)))

    def window(self, params: Params, default: int) -> Window:
        return window(params.get("range"), default, self.today)

    async def overview(self, params: Params) -> Json:
        days, week = self.window(params, 7), await self._asker.ask(TabulateUsage(*_ends(self.window({}, 7))))
        top = clamped(params.get("top"), 8, 1, 1000)
        return shapes.overview(await self.tables(days), week, days, self.today.isoformat(), top)

    async def plugins(self, params: Params) -> Json:
        wanted = str(params.get("q") or "").lower()
        rows = [
            {
                "pluginId": tool["tool"],
                "kind": tool["cap"],
                "calls": tool["calls"],
                "errors": tool["errors"],
                "avgMs": tool["avgMs"],
                "state": "enabled",
                "source": "builtin" if tool["cap"] == "native" else tool["cap"],
            }
            for tool in shapes.tools(await self.tables(self.window(params, 7)))
            if wanted in tool["tool"].lower()
        ]
        if params.get("sort") in ("errors", "name"):
            rows.sort(key=lambda row: -row["errors"] if params["sort"] == "errors" else row["pluginId"].lower())
        start = clamped(params.get("cursor"), 0, 0, len(rows))
        end = start + clamped(params.get("limit"), PAGE, 1, LARGEST_PAGE)
        return {"rows": rows[start:end], "total": len(rows), **({"nextCursor": str(end)} if end < len(rows) else {})}

    async def plugin(self, params: Params) -> Json:
        if not isinstance(name := params.get("pluginId"), str) or not name:
            raise ApiError("E_PAYLOAD", "pluginId is required")
        days = self.window(params, 14)
        return shapes.detail(await self.tables(days), days, name)

    async def capabilities(self, params: Params) -> Json:
        days, kind = self.window(params, 7), params.get("type") or "all"
        rows = [row for row in shapes.capabilities(await self.tables(days)) if kind in ("all", row["type"])]
        return {"range": {"days": len(days.days)}, "type": kind, "rows": rows[: clamped(params.get("top"), 20, 1, 100)]}

    async def env(self, params: Params) -> Json:
        days, found = self.window(params, 7), await self._asker.ask(usage.DiagnoseUsage())
        host = {"node": f"python {platform.python_version()}", "platform": sys.platform, "arch": platform.machine()}
        return {
            "range": {"days": len(days.days)},
            "host": {**host, "profile": found.profile},
            "plugin": {"name": shapes.PLUGIN, "version": vagus.__version__, "schema": 1, "installId": found.install_id},
            "storage": shapes.storage(found),
            "note": "Served by vagus. Only metadata is stored.",
        }

    async def series(self, params: Params) -> Json:
        days, grain = self.window(params, 14), one_of(params, "grain", ["day"])
        metric = one_of(params, "metric", ["calls", "errors", "sessions", "turns", "tokens"])
        fields = {"calls": ["tool_calls"], "errors": ["tool_errors"], "tokens": ["tokens_in", "tokens_out"]}.get(
            metric, [metric]
        )
        found = shapes.days_of(await self.tables(days), days)
        return {
            "metric": metric,
            "grain": grain,
            "rows": [{"day": day.day, "value": sum(getattr(day, name) for name in fields)} for day in found],
        }

    async def events(self, params: Params) -> Json:
        limit, cursor = clamped(params.get("limit"), PAGE, 1, LARGEST_PAGE), params.get("cursor")
        await self.note_gaps()
        page = await self._asker.ask(ListEvents(limit, str(cursor) if cursor else None))
        return {"rows": page.rows, "limit": limit, **({"nextCursor": page.next_cursor} if page.next_cursor else {})}

    async def settings_get(self, params: Params) -> Json:
        return shapes.settings(await self._asker.ask(usage.GetUsageSettings()), await self._asker.ask(KeepDshMode()))

    async def settings_set(self, params: Params) -> Json:
        changes = settings_patch(params.get("patch"))
        if days := changes.get("retention_days"):
            kept = (await self._asker.ask(usage.GetUsageSettings())).retention_days
            if not kept or days < kept:
                self._need_token("Shortening retention")
        mode = await self._asker.ask(KeepDshMode(changes.pop("mode", None)))
        return shapes.settings(await self._asker.ask(usage.ChangeUsageSettings(**changes)), mode)

    async def consent_get(self, params: Params) -> Json:
        own, status = (
            await self._asker.ask(usage.GetUsageSettings()),
            await self._asker.try_ask(telemetry.GetTelemetry()),
        )
        if status and status.enabled and own.collect:
            return {
                "mode": "telemetry",
                "version": 1,
                "fields": status.fields,
                "note": "Totals go to your own endpoint.",
            }
        return {
            "mode": "local" if own.collect else "off",
            "version": 1,
            "fields": [],
            "note": "Nothing leaves this machine.",
        }

    async def consent_set(self, params: Params) -> Json:
        mode = params.get("mode")
        if mode not in ("local", "off", "telemetry"):
            raise ApiError("E_CONSENT", "mode must be local, off or telemetry")
        if mode == "telemetry":
            self._need_token("Granting telemetry")
        try:
            await self._asker.ask(telemetry.ConsentToTelemetry(mode == "telemetry"))
        except (NoAnswerer, Refused) as error:
            if mode == "telemetry":
                raise ApiError("E_CONSENT", str(error)) from None
            await self._asker.ask(usage.RecordConsent(False))
        await self._asker.ask(usage.ChangeUsageSettings(collect=mode != "off"))
        return {
            "mode": mode,
            "version": clamped(params.get("version"), 1, 1, 10**6),
            "settings": await self.settings_get({}),
        }

    async def report_preview(self, params: Params) -> Json:
        status = await self._asker.try_ask(telemetry.GetTelemetry())
        if not (status and status.endpoint):
            return {"fields": [], "sample": None, "bytes": 0, "saltId": None, "enabled": False}
        found = await self._asker.ask(telemetry.PreviewTelemetry())
        body = found.body.encode()
        exact = {"body": found.body, "gzipped": found.gzipped}
        return {
            "fields": found.fields,
            "sample": msgspec.Raw(body),
            "bytes": len(body),
            "saltId": found.machine,
            "enabled": found.enabled,
            **exact,
        }

    async def report_now(self, params: Params) -> object:
        return await self._asker.try_ask(telemetry.SendTelemetry()) or telemetry.TelemetrySent(enabled=False)

    async def report_clear(self, params: Params) -> Json:
        cleared, status = (
            await self._asker.try_ask(telemetry.ClearTelemetry()),
            await self._asker.try_ask(telemetry.GetTelemetry()),
        )
        return {"cleared": cleared or 0, "enabled": bool(status and status.enabled)}

    async def data_delete(self, params: Params) -> Json:
        if params.get("confirm") != "DELETE":
            raise ApiError("E_CONSENT", 'confirm must be "DELETE"')
        self._need_token("Deleting")
        before = await self._asker.ask(usage.DiagnoseUsage())
        deleted = await self._asker.ask(usage.DeleteUsage("DELETE"))
        await self._asker.try_ask(telemetry.ClearTelemetry())
        after = shapes.row_counts(await self._asker.ask(usage.DiagnoseUsage()))
        return {
            "freedBytes": deleted.freed_bytes,
            "clearedRows": after,
            "writesBefore": before.activity.get("writes", 0),
        }

    async def export(self, params: Params) -> Json:
        form, moment = one_of(params, "format", list(MIME_TYPES)), datetime.fromtimestamp(self._asker.now(), UTC)
        rows = shapes.export_rows(await self.tables(self.window(params, 90)), self.incomplete_days)
        if form == "json":
            document = {"schema": 1, "generatedAt": moment, "rows": rows}
            content = codec.encode(document | shapes.gaps(self.incomplete_days)).decode()
        else:
            content = as_csv(rows, shapes.EXPORT_COLUMNS) if form == "csv" else as_ndjson(rows)
        name = f"dsh-usage-analytics-{moment.date()}.{form}"
        return {
            "name": name,
            "mime": MIME_TYPES[form],
            "size": len(content.encode()),
            "content": content,
            "rows": len(rows),
        }

    async def diagnostics(self, params: Params) -> Json:
        await self.note_gaps()
        found, mode = await self._asker.ask(usage.DiagnoseUsage()), await self._asker.ask(KeepDshMode())
        return shapes.diagnostics(found, mode, int(self._asker.now() * 1000), NAMES)

    async def reset(self, params: Params) -> Any:
        if params.get("confirm") != "RESET":
            raise ApiError("E_CONFIRM", 'confirm must be "RESET"')
        await self.data_delete({"confirm": "DELETE"})
        return {"ok": True}

    def _need_token(self, what: str) -> None:
        if not self._authorized:
            raise ApiError("E_CONSENT", f"{what} needs `Authorization: Bearer TOKEN`. `vagus token` prints the token.")


def _ends(days: Window | None) -> tuple[str | None, str | None]:
    return (days.first.isoformat(), days.last.isoformat()) if days else (None, None)
