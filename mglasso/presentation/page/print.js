// Paper cannot be clicked, so closed lists are opened for as long as the page is being printed.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  for (const list of closed) list.open = true;
  addEventListener("afterprint", () => closed.forEach((list) => (list.open = false)), { once: true });
});
