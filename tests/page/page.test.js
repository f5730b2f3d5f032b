// Drives the page of `quad view` in headless Chromium. QUAD and CHROMIUM name the two programs, and
// SCREENSHOTS a folder to save a picture of each test's page in.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../..", import.meta.url));
const quad = process.env.QUAD ?? join(root, "target/debug/quad");
const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
  args: ["--disable-gpu", "--disable-quic"],
});
const scratch = mkdtempSync(join(tmpdir(), "quad-view-"));
after(async () => {
  await browser.close();
  rmSync(scratch, { recursive: true });
});

/** @typedef {import("playwright-core").Page} Page */

/**
 * A test on the page of a program. It fails if the page logs anything or asks for any other file.
 * @param {string} name @param {string} program @param {string[]} flags @param {(page: Page) => Promise<void>} check
 */
function pageTest(name, program, flags, check) {
  test(name, async () => {
    const file = join(scratch, "page.html");
    execFileSync(quad, ["view", "-", "--from", "quad", "-o", file, ...flags], { input: program, stdio: "pipe" });
    const page = await browser.newPage({ viewport: { width: 1400, height: 860 } });
    /** @type {string[]} */
    const noise = [];
    page.on("console", (message) => noise.push(message.text()));
    page.on("pageerror", (error) => noise.push(error.message));
    page.on("request", (request) => noise.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    await check(page);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
    await page.close();
    assert.deepEqual(noise, [pathToFileURL(file).href]);
  });
}

/** @param {Page} page @param {string} selector */
async function texts(page, selector) {
  return (await page.locator(selector).allTextContents()).map((text) => text.trim());
}

/** @param {string} name */
function example(name) {
  return readFileSync(join(root, "testdata/analyze", name), "utf8");
}

/** Blocks that jump forward and back, so that some cycles have several ways in. @param {number} count */
function tangle(count) {
  const block = (/** @type {number} */ at) => {
    const target = Math.min(count - 1, Math.max(0, at + [3, 2, -2, 5, -4, 2, -1][at % 7] * (at % 11 ? 1 : 0)));
    return `L${at}: x${at % 5} = x${(at + 2) % 5} + ${at}\n${"print n\n".repeat(at % 3)}if x${at % 5} < n goto L${target}\n`;
  };
  return Array.from({ length: count - 1 }, (_, at) => block(at)).join("") + `L${count - 1}: return x0\n`;
}

pageTest("a use shows its definitions", example("reaching.quad"), [], async (page) => {
  assert.deepEqual(await texts(page, ".label"), ["B1", "B2", "B3", "B4", "B5"]);
  await page.locator(".quad", { hasText: "print" }).locator(".use").first().click();
  assert.deepEqual(await texts(page, ".quad.reaches > span"), ["a = 1", "a = 3"]);
  await page.locator(".quad", { hasText: "b = 2" }).click();
  assert.deepEqual(await texts(page, ".use.reached"), ["b"]);
  await page.keyboard.press("u");
  assert.deepEqual(await texts(page, "#status"), ["c comes fromits value on entry"]);
});

pageTest("the slider goes through the rounds", example("liveness.quad"), [], async (page) => {
  const out = '.block[data-block="5"] .edge-facts:last-child .fact';
  await page.selectOption("#analysis", "liveness");
  assert.deepEqual(await texts(page, out), ["c", "x", "y", "z", "d"]);
  await page.locator("#round").fill("1");
  assert.deepEqual(await texts(page, out), []);
  await page.keyboard.press("ArrowRight");
  assert.deepEqual(await texts(page, `${out}:is(mark)`), ["c", "x", "y", "z", "d"]);
});

pageTest("every analysis has a table", example("available.quad"), [], async (page) => {
  const names = await texts(page, "#analysis option");
  const seen = new Set();
  while (seen.size < names.length) {
    await page.keyboard.press("a");
    const name = await page.inputValue("#analysis");
    assert(!seen.has(name));
    seen.add(name);
    const needsLoop = ["loops", "induction"].includes(name);
    assert.equal((await page.locator("#tables table").count()) > 0, !needsLoop, name);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.keyboard.press("t");
  assert.notEqual(await background(), light);
});

pageTest("passes show their diffs and reasons", "x = a + b\ny = a + b\nreturn y", ["-p", "cse,copy-prop,dse"], async (page) => {
  await page.click("#show-passes");
  assert.deepEqual(await texts(page, "#steps button"), ["1 cse", "2 copy-prop", "3 dse"]);
  assert.match((await texts(page, ".diff .removed")).join(), /y = a \+ b/);
  assert.match((await texts(page, ".reasons")).join(), /line 2: a \+ b is available/);
  await page.keyboard.press("ArrowRight");
  assert.match((await texts(page, ".diff .added")).join(), /return x/);
  await page.keyboard.press("o");
  assert.deepEqual(await texts(page, ".quad > span"), ["x = a + b", "return x"]);
});

pageTest("nothing overlaps in 60 tangled blocks", tangle(60), [], async (page) => {
  assert.equal(await page.locator(".drawn .block").count(), 60);
  const faults = await page.evaluate(() => {
    const blocks = [...document.querySelectorAll(".block")].filter((block) => block instanceof HTMLElement);
    /** @param {number} x @param {number} y */
    const covering = (x, y) =>
      blocks.filter(({ offsetLeft: left, offsetTop: top, offsetWidth: width, offsetHeight: height }) =>
        x > left + 1 && x < left + width - 1 && y > top + 1 && y < top + height - 1).length;
    const crossed = [...document.querySelectorAll("path")].filter((path) =>
      Array.from({ length: 60 }, (_, at) => path.getPointAtLength((path.getTotalLength() * at) / 60)).some(({ x, y }) => covering(x, y)));
    const covered = blocks.filter(({ offsetLeft: left, offsetTop: top }) => covering(left + 2, top + 2) > 1);
    const clipped = [...document.querySelectorAll(".quad > span")].filter((code) => code.scrollWidth > code.clientWidth);
    return [crossed.length, covered.length, clipped.length];
  });
  assert.deepEqual(faults, [0, 0, 0]);
});

pageTest("a large function is listed and says so", tangle(300), ["-O0"], async (page) => {
  assert.match((await texts(page, "#notes")).join(), /too large to draw/);
  assert.deepEqual([await page.locator("svg").count(), await page.locator(".block").count()], [0, 300]);
});

const many = Array.from({ length: 2000 }, (_, at) => `func f${at}(a: int) {\n print a, ${at}\n}\n`).join("");
pageTest("one of thousands of functions can be found", many, ["--max-quads", "400"], async (page) => {
  await page.keyboard.press("f");
  assert.equal((await texts(page, ".quad > span"))[0], "print a, 1");
  await page.keyboard.press("/");
  await page.keyboard.type("f1999");
  assert.match((await texts(page, "#graph pre")).join(), /print a, 1999/);
  assert.match((await texts(page, "#notes")).join(), /--func/);
});

const markup = "</script><img src=x onerror=alert(1)>";
pageTest("names stay text", `func \`${markup}\`(\`${markup}\`: int) {\n\`${markup}\`: print \`${markup}\`\n}`, [], async (page) => {
  assert.deepEqual(await texts(page, ".label"), [markup]);
  assert.equal(await page.locator("img").count(), 0);
});
