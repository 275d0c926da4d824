import "./actions.js";
import "./canvas.js";
import "./settings.js";
import "./steady.js";
import { start } from "./live.js";

document.querySelector("#theme").addEventListener("click", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  document.cookie = `plait-theme=${root.dataset.theme}; Path=/; Max-Age=31536000; SameSite=Strict`;
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("#find");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});

start();
