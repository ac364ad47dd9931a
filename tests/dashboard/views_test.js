// What the dashboard shows, and what it asks of the orchestrator.
/* global document, getComputedStyle, innerWidth, window */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { declined, ids, stuckUndoing, suite, until } from "./support.js";

suite("the dashboard", (scenario) => {
  scenario(
    "pages, filters and searches the list, and keeps that in the link",
    async ({ skald, page, open, see, press }) => {
      await skald.start("trip", ids("trip", 60), {});
      await skald.start("trip", ["a&b=c +d"], { faults: declined });
      const rows = (count) => until(async () => (await page.locator("tbody tr").count()) === count);
      await open("sagas");
      await rows(50);
      await press("Older");
      await rows(11);
      await page.getByLabel("Id contains").fill("trip-5");
      await until(() => page.url().endsWith("#/sagas?search=trip-5"));
      await page.reload();
      await rows(11);
      await page.getByLabel("State").selectOption("compensated");
      await see("No saga matches");
      await page.getByLabel("Id contains").fill("&b=c +");
      await see("the card was declined");
    },
  );

  scenario("shows and sends payloads exactly", async ({ skald, page, open, see, press, card }) => {
    const exact =
      '{"z":18446744073709551615,"2":-9223372036854775807,"1":2.0,"output":{"$binary":"AP8="},"__proto__":[{},[]]}';
    const shown = async (name) =>
      (await page.getByRole("figure", { name }).locator("pre").innerText()).replace(/\s/g, "");
    await open("definitions/approval");
    await press("Start a saga…");
    await page.getByLabel("Id", { exact: true }).fill("exact");
    await page.getByLabel("Input").fill('1, "id": "smuggled"');
    assert.equal(await page.locator("textarea:invalid").count(), 1);
    await page.getByLabel("Input").fill(exact);
    await press("Start");
    assert.equal(await shown("Input"), exact);

    await press("Signal…");
    await page.getByLabel("Data").fill(exact);
    await page.getByLabel("Reason").fill("approved by phone");
    await press("Send");
    await see("approved by phone", card("History"));
    assert.equal(await shown("Output"), exact);
    assert.ok((await skald.send({ op: "status", id: "exact" })).includes(`"output":${exact}`));

    const [download] = await Promise.all([page.waitForEvent("download"), press("Download trace")]);
    assert.ok(JSON.parse(readFileSync(await download.path())).resourceSpans);
  });

  scenario("keeps users' text as text", async ({ skald, page, open, see, press, card, dialog }) => {
    const markup = `"'></script><img src=x class=planted onerror=document.title='ran'>`;
    const id = `${markup}/../?#%zz`;
    const input = {
      [markup]: markup,
      output: markup,
      faults: { "flights.issue": ["failed", `${markup}\u202eexe\u001b[2J`] },
    };
    const steps = ["constructor", "__proto__"].map((name) => ({
      name,
      action: "cars.hold",
      read_only: true,
      label: markup,
    }));
    steps.push({ name: "pay", action: "cards.charge", pivot: true }, { name: "issue", action: "flights.issue" });
    await skald.define({ saga: "odd", lock: "${id}", steps });
    await skald.send({ op: "start", saga: "odd", id, input, meta: { [markup]: markup }, wait: true });
    const inert = async (within) => {
      await see(markup, within);
      assert.equal(await page.locator(".planted").count(), 0);
      assert.notEqual(await page.title(), "ran");
    };
    for (const [fragment, name] of [
      ["", "Needs attention"],
      ["troubles", "Groups"],
      ["sagas", "Results"],
      ["system", "Locks"],
      ["definitions/odd?step=constructor", "Steps"],
    ]) {
      await open(fragment);
      await inert(card(name));
    }
    await open("sagas");
    await page.getByRole("link", { name: id }).click();
    await inert(page.getByRole("figure", { name: "Meta" }));
    assert.equal(await page.locator("h1").innerText(), id);
    await see("\\u202eexe\\u001b[2J", page.getByRole("alert"));
    await press("Retry…");
    await inert(dialog);

    await skald.start("trip", [".."], {});
    await open("sagas/..");
    await see("completed", page.locator(".heading"));
  });

  scenario(
    "asks little, only of its own origin, and nothing while hidden",
    async ({ skald, page, open, see, requests }) => {
      await skald.start("approval", ["waiting"], {}, false);
      await page.clock.install();
      const pages = {
        "": "Saga duration",
        troubles: "No saga is in trouble",
        sagas: "waiting",
        definitions: "parcel",
        "definitions/trip": "Source",
        system: "travel-1",
        "sagas/waiting": "Timeline",
      };
      for (const [fragment, text] of Object.entries(pages)) {
        await open(fragment);
        await see(text);
      }
      await until(() => requests.some((url) => url.includes("/v1/changes")));
      assert.ok(requests.every((url) => url.startsWith(`${skald.url}/`) && !url.endsWith("/v1/changes")));
      assert.match(await (await fetch(`${skald.url}/licenses.txt`)).text(), /== preact .*== uplot/s);

      const hide = (value) =>
        page.evaluate((hidden) => {
          Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
          document.dispatchEvent(new Event("visibilitychange"));
        }, value);
      await hide(true);
      await page.evaluate(() => {
        const original = window.fetch;
        window.fetches = 0;
        window.fetch = (...given) => (window.fetches++, original(...given));
      });
      await page.clock.runFor(60_000);
      assert.equal(await page.evaluate(() => window.fetches), 0);
      await hide(false);
      await until(() => page.evaluate(() => window.fetches));
    },
  );

  scenario(
    "shows live rates, queues, breakers, locks and versions",
    async ({ skald, page, open, see, card }) => {
      await open("");
      await see("Sagas a second");
      await skald.start("trip", ids("fine", 50), {});
      await until(async () => /completed\s*[1-9]/.test(await card("Sagas a second").innerText()));
      await until(async () => /median\s*[\d.]+ m?s/.test(await card("Saga duration").innerText()));

      await skald.start("trip", ids("erring", 2), { faults: { "cards.charge": ["error", "503"] } }, false);
      await skald.start("parcel", ["unsent"], {}, false);
      await skald.start("approval", ["holder", "waiter"], {}, false);
      await open("system");
      await see("open", page.getByRole("row", { name: "cards.charge" }).first());
      await see("no worker", page.getByRole("row", { name: "parcels.send" }));
      assert.match(await card("Locks").locator("tbody").innerText(), /desk\s+holder\s+1/);
      await open("sagas/waiter");
      await see("It waits for the lock desk, which holder holds.");

      for (const sleep of ["1s", "2s"]) await skald.define({ saga: "nap", steps: [{ name: "nap", sleep }] });
      await open("definitions/nap");
      await page.getByLabel("Changes since version 1").check();
      await see('"2s"', page.locator("ins"));
      await see('"1s"', page.locator("del"));
      await page.getByLabel("Version", { exact: true }).selectOption("1");
      await see("sleep 1s", card("Steps"));
    },
    { flags: ["--breaker", "cards.charge=2/1h"] },
  );

  scenario("leads to the fault among 1,000 steps or 10,000 items", async ({ skald, page, open, see, card }) => {
    const steps = ids("step", 1000).map((name) => ({ name, action: "cars.hold", compensation: "cars.release" }));
    steps[700].action = "hotels.hold";
    steps[500].compensation = "hotels.release";
    await skald.define({ saga: "long", steps });
    await skald.start("long", ["long"], { faults: { "hotels.hold": ["failed", "full"], ...stuckUndoing.faults } });
    await open("sagas/long");
    await see("stuck", card("Steps").getByRole("button", { name: "step-500" }));
    await see("of 501", card("Still in effect"));

    const guests = Array.from({ length: 10_000 }, (_, at) => (at === 7777 ? stuckUndoing : at));
    await skald.start("group", ["wide"], { guests, faults: declined });
    await until(async () => (await skald.ask({ op: "stats" })).handlers.every((row) => row.queued + row.holding === 0));
    await open("sagas/wide");
    await see("rooms[7777]", page.locator(".timeline"));
    await see("1 of 10,000 items: [7777]");
    assert.ok((await page.locator("*").count()) < 5000);
  });

  scenario(
    "says what to do when empty, and outlasts an outage",
    async ({ skald, page, open, see }) => {
      const hints = {
        definitions: "skald define",
        sagas: "No sagas yet",
        system: "No worker is connected",
        "sagas/nobody": "No saga has this id",
        "sagas/%zz": "There is no such page",
      };
      for (const [fragment, hint] of Object.entries(hints)) {
        await open(fragment);
        await see(hint);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), fragment);
      }
      const background = () => page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
      const dark = await background();
      await page.getByLabel("Theme").selectOption("light");
      await until(async () => (await background()) !== dark);

      await skald.halt();
      await see("The orchestrator does not answer.");
      await skald.boot();
      await page.getByRole("alert").waitFor({ state: "detached" });
    },
    { bare: true, browser: { colorScheme: "dark", viewport: { width: 375, height: 700 } } },
  );
});
