// The little that HTML, CSS and htmx cannot do alone.

// A request that got no answer would otherwise leave no sign.
const offline = (is) => () => document.getElementById("offline").toggleAttribute("hidden", !is);
document.addEventListener("htmx:sendError", offline(true));
document.addEventListener("htmx:afterOnLoad", offline(false));

// A refresh waits while someone is filling in a form that it would replace.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.requestConfig.verb === "get" && detail.target.querySelector("details[open] form")) {
    detail.shouldSwap = false;
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("input[readonly]")) target.select();
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
});

document.addEventListener("keydown", ({ key, target }) => {
  const menu = key === "Escape" && target.closest("details.menu[open]");
  if (menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});
