// Moments in the reader's own time zone, kept current without asking the server.

const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

function elapsed(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours ? `${hours}h ${minutes}m` : `${minutes ? `${minutes}m ` : ""}${Math.floor(seconds % 60)}s`;
}

function ago(seconds, date) {
  if (seconds < 60) return "just now";
  if (seconds < 3600) return relative.format(-Math.floor(seconds / 60), "minute");
  if (seconds < 86400) return relative.format(-Math.floor(seconds / 3600), "hour");
  return date.toLocaleDateString([], { dateStyle: "medium" });
}

function clock(_, date) {
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "short" });
}

export function fillTimes(root) {
  for (const element of root.querySelectorAll("time[data-show]")) {
    const date = new Date(element.dateTime);
    const show = { ago, clock, since: elapsed }[element.dataset.show];
    const text = show(Math.max(0, (Date.now() - date) / 1000), date);
    if (element.textContent !== text) element.textContent = text;
  }
}
