// node browse.cjs report|mermaid FILE CHROMIUM SCREENSHOTS prints what a browser makes of a file, as JSON.
const { chromium } = require('playwright-core');
const [kind, file, executablePath, screenshots] = process.argv.slice(2);

async function report(page, seen) {
  await page.goto('file://' + file);
  seen.elements = await page.locator('script, img, iframe, i').count();
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    seen[colorScheme] = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  }
  // With the keyboard alone: past the three section links and the graph's frame to its first task, and into that.
  for (const key of ['Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.locator('#task-0').waitFor({ timeout: 5000 });
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  seen.text = await page.locator('#task-0').innerText();
  seen.critical = await page.locator('.bar.critical').count();
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${screenshots}/report-${colorScheme}.png`, fullPage: true });
  }
}

async function mermaid(page, seen) {
  await page.addScriptTag({ path: require.resolve('mermaid/dist/mermaid.min.js') });
  await page.evaluate(async text => {
    mermaid.initialize({ securityLevel: 'loose' });
    await mermaid.parse(text);
    document.body.innerHTML = (await mermaid.render('graph', text)).svg;
  }, require('fs').readFileSync(file, 'utf8'));
  seen.elements = await page.locator('body img, body i, body strong').count();
  seen.text = (await page.locator('.node').allTextContents()).join('\n');
  await page.screenshot({ path: `${screenshots}/mermaid.png` });
}

(async () => {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1100, height: 600 } });
  const seen = { requests: 0 };
  page.on('request', () => seen.requests++);
  await ({ report, mermaid })[kind](page, seen);
  console.log(JSON.stringify(seen));
  await browser.close();
})();
