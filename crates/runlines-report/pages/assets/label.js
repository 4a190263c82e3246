// A second press or click, meant for the conversation before, must not label this one unseen.
"use strict";

{
  const TIME_TO_SEE = 700;
  let timer;
  const close = () => {
    document.body.dataset.ballot = "closed";
    clearTimeout(timer);
    if (!document.hidden) timer = setTimeout(() => (document.body.dataset.ballot = "open"), TIME_TO_SEE);
  };

  // It stays closed for as long as the presses keep coming.
  const guard = (event) => {
    if (document.body.dataset.ballot !== "open") event.preventDefault();
    close();
  };
  addEventListener("submit", guard);
  addEventListener("pageshow", close);
  addEventListener("visibilitychange", close);
  close();
}
