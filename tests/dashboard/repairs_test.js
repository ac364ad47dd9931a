// An operator puts sagas right.
/* global document */
import assert from "node:assert/strict";
import { ids, stuckPastPivot, stuckUndoing, suite, until } from "./support.js";

suite("an operator", (scenario) => {
  scenario(
    "finds a stuck saga, repairs it and sees it finish",
    async ({ skald, page, open, see, press, card, dialog }) => {
      await skald.start("trip", ids("fine", 3), {});
      await skald.start("trip", ["lisbon"], stuckUndoing);
      await open("");
      await see("the compensation of hotel failed", card("Needs attention"));
      await card("Needs attention").getByRole("link", { name: "lisbon" }).click();

      await see("the booking system is read-only", page.getByRole("alert"));
      await see("stuck", card("Steps").getByRole("button", { name: "hotels.hold" }));
      assert.match(
        await card("Still in effect").locator("tbody").innerText(),
        /^hotel\s+certainly\s+hotels.release\s+\S+\s*$/,
      );
      await card("Timeline")
        .getByRole("img", { name: /^compensation: stuck/ })
        .waitFor();

      await see("Rollback: failed, at pay");

      skald.mend();
      await press("Retry…");
      await page.getByLabel("Reason").fill("the booking system is back");
      await press("Retry 1 saga");
      await see("Done: 1 accepted, 0 refused.");
      await press("Close", dialog);
      await see("compensated", page.locator(".heading"));
      await see("Nothing", card("Still in effect"));
      await see("the booking system is back", card("History"));
      assert.equal(await card("Open calls").count(), 0);
    },
  );

  scenario("resolves exactly the thousand sagas that it showed", async ({ skald, page, open, see, press, dialog }) => {
    await skald.start("trip", ids("first", 1000), stuckPastPivot);
    await skald.start("trip", ids("second", 5), stuckPastPivot);
    await open("troubles");
    await press("Resolve…");
    await see("1,005 trip, stuck at the action of tickets", dialog);

    await skald.start("trip", ["latecomer"], stuckPastPivot);
    await skald.send({ op: "resolve", id: "first-7", step: "tickets", status: "ok" });
    await page.getByRole("radio", { name: /^ok/ }).check();
    await page.getByLabel("Output").fill('{"by": "hand"}');
    await page.getByLabel("Reason").fill("issued by hand");
    await press("Resolve 1,005 sagas");
    await see("Done: 1,004 accepted, 1 refused.");
    await see("first-7", dialog);

    assert.equal(await skald.count("completed"), 1005);
    assert.equal((await skald.status("latecomer")).state, "stuck");
    assert.deepEqual((await skald.status("first-999")).output.tickets, { by: "hand" });
  });

  scenario("finds every saga, although a finished one is listed among them", async ({ skald, open, see, press }) => {
    await skald.define({ saga: "told", notify: "mail.hold", steps: [{ name: "rest", sleep: "0s" }] });
    await skald.define({ saga: "slow", steps: [{ name: "rest", sleep: "1d" }] });
    await skald.start("slow", ids("slow", 1100), {}, false);
    await skald.start("told", ["told"], {});
    await open("sagas");
    await press("Cancel…");
    await see("Cancel 1,100 sagas");
  });

  scenario("tries a retry on a few before the rest", async ({ skald, page, open, see, press, dialog }) => {
    await skald.start("trip", ids("trip", 30), stuckUndoing);
    await skald.start("approval", ["healthy"], {}, false);
    await open("sagas");
    await press("Retry…");
    await see("Left out: 1 saga (nothing to retry).");
    skald.mend();
    await page.getByLabel("Reason").fill("it is back");
    await page.getByLabel("Pause after").check();
    await press("Retry 30 sagas");
    await until(async () => (await dialog.getByText("compensated", { exact: true }).count()) === 5);
    assert.equal(await skald.count("stuck"), 25);
    await press("Send the remaining 25");
    await until(async () => (await skald.count("compensated")) === 30);
  });

  scenario("never answers for another call than the preview's", async ({ skald, page, open, see, press }) => {
    const faults = { "hotels.hold": ["pending", ""], "hotels.release": ["failed", "no"] };
    await skald.start("trip", ["moving"], { faults }, false);
    await open("sagas/moving");
    await see("pending", page.getByRole("region", { name: "Open calls" }));
    await press("Resolve…", page.getByRole("row").filter({ hasText: "pending" }));
    await skald.send({ op: "cancel", id: "moving" }, { op: "status", id: "moving", wait: true });
    await page.getByRole("radio", { name: /^ok/ }).check();
    await page.getByLabel("Reason").fill("booked by phone");
    await press("Resolve 1 saga");
    await see("is its compensation");
    assert.equal((await skald.status("moving")).state, "stuck");
  });

  scenario("mends a missed signal, a long sleep and a broken expression", async (tools) => {
    const { skald, page, open, see, press, card, dialog } = tools;
    const steps = [
      { name: "pay", action: "cards.charge", pivot: true },
      { name: "ask", signal: "approved", timeout: "1ms" },
      { name: "rest", sleep: "1d" },
      { name: "issue", action: "flights.issue", input: "${1 / 0}" },
    ];
    await skald.define({ saga: "hurdles", notify: "mail.send", steps });
    await skald.start("hurdles", ["hurdles"], {});
    await open("sagas/hurdles");
    const openCall = (row) => until(async () => row.test(await card("Open calls").locator("tbody").innerText()));

    await see("got no signal in time");
    await openCall(/^ask\s+signal\s+stuck/);
    await press("Signal…");
    await page.getByLabel("Reason").fill("approved late");
    await press("Send");
    for (const row of [/^rest\s+sleep\s+waiting/, /^issue\s+action\s+stuck/]) {
      await openCall(row);
      await press("Resolve…", card("Open calls"));
      await page.getByRole("radio", { name: /^ok/ }).check();
      await page.getByLabel("Reason").fill("by hand");
      await press("Resolve 1 saga");
      await press("Close", dialog.filter({ hasText: "Done: 1 accepted" }));
    }
    await see("completed", page.locator(".heading"));
    await see("The notification has no worker");
    assert.equal(await card("Open calls").count(), 0);
  });

  scenario("cancels a selection by keyboard alone", async ({ skald, page, open, see, dialog }) => {
    await skald.start("approval", ids("ask", 3), {}, false);
    await open("troubles");
    await see("No saga is in trouble");
    await page.keyboard.type("gs");
    await see("ask-0");
    await page.keyboard.type("jxjjx");
    await see("2 selected");
    const focused = () => page.evaluate(() => document.activeElement.textContent);
    while ((await focused()) !== "Cancel…") await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Enter");
    await dialog.locator("[name=reason]:focus").waitFor();
    await page.keyboard.type("not wanted\n");
    await see("Done: 2 accepted");
    await page.keyboard.press("Escape");
    await dialog.waitFor({ state: "detached" });
    await page.keyboard.type("/ask-0\n");
    await see("cancelled: not wanted");
    assert.equal(await page.getByRole("region", { name: "Open calls" }).count(), 0);
    assert.deepEqual([await skald.count("compensated"), (await skald.status("ask-1")).state], [2, "running"]);
  });

  scenario("finishes a bulk action that an outage cut short", async ({ skald, page, open, see, press }) => {
    await skald.start("approval", ids("ask", 250), {}, false);
    await open("sagas?saga=approval");
    await press("Cancel…");
    await page.getByLabel("Reason").fill("no longer offered");
    await skald.halt();
    await press("Cancel 250 sagas");
    await see("Paused: 0 accepted, 100 refused, 150 not sent.");
    await skald.boot();
    await press("Send the remaining 250");
    await see("Done: 250 accepted, 0 refused.");
    assert.equal(await skald.count("compensated"), 250);
  });

  const tokens = { SKALD_HTTP_TOKEN: "full-0123456789abcdef", SKALD_HTTP_READ_TOKEN: "read-0123456789abcdef" };
  scenario(
    "asks for a token, and offers a reader no changes",
    async ({ skald, page, open, see, press, requests }) => {
      await skald.start("trip", ["lisbon", ".."], stuckUndoing);
      const signIn = async (token) => {
        await page.getByLabel("Token").fill(token);
        await press("Sign in");
      };
      await open("sagas/..");
      await signIn("mistyped-0123456789");
      await see("That token was refused.");
      await signIn(tokens.SKALD_HTTP_READ_TOKEN);
      assert.ok(await page.getByRole("button", { name: "Retry…" }).isDisabled());

      await open("sagas/lisbon");
      await press("Sign out");
      const socket = page.waitForEvent("websocket").then((opened) => opened.waitForEvent("framereceived"));
      await signIn(tokens.SKALD_HTTP_TOKEN);
      await socket;
      assert.ok(await page.getByRole("button", { name: "Retry…" }).isEnabled());
      assert.ok(![...requests, page.url()].some((url) => url.includes("0123456789")));
    },
    { env: tokens },
  );
});
