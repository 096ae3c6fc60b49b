export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f9, #0e1014);
  --card: light-dark(#fff, #171a21);
  --text: light-dark(#181b22, #eceef2);
  --quiet: light-dark(#5b6373, #9ba3b2);
  --line: light-dark(#e3e6eb, #2a2f3a);
  --edge: light-dark(#c5cad3, #434a59);
  --accent: light-dark(#4f46e5, #a5a1ff);
  --problem: light-dark(#b3261e, #ffb4ab);
}
* { box-sizing: border-box; margin: 0; }
body {
  min-height: 100vh; padding: min(12vh, 96px) 16px 48px; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', Arial, sans-serif;
  overflow-wrap: anywhere;
}
header, main, footer { max-width: 440px; margin-inline: auto; }
header { display: flex; gap: 9px; align-items: center; padding: 0 4px 20px; font-size: 17px; font-weight: 650; }
header svg { color: var(--accent); }
main {
  display: grid; gap: 20px; padding: clamp(24px, 7vw, 40px); background: var(--card);
  border: 1px solid var(--line); border-radius: 12px; box-shadow: 0 1px 2px #0000000a, 0 12px 32px #0000000d;
}
footer { padding: 20px 4px; color: var(--quiet); font-size: 14px; text-align: center; }
footer form { display: block; }
h1 { font-size: 22px; font-weight: 620; line-height: 1.25; letter-spacing: -0.015em; }
h1 + p:not(.problem) { margin-top: -12px; }
p, dt, small { color: var(--quiet); }
strong, dd { color: var(--text); font-weight: 550; }
a, .link { color: var(--accent); font-weight: 500; text-decoration: underline; text-underline-offset: 3px; }
form, .choices { display: grid; gap: 16px; }
.field { display: grid; gap: 6px; }
label { font-size: 14px; font-weight: 550; }
small { font-size: 13px; }
input, button, .button {
  width: 100%; min-height: 42px; padding: 9px 12px; border: 1px solid var(--edge); border-radius: 7px;
  background: var(--card); color: var(--text); font: inherit;
}
input[readonly] { background: var(--page); color: var(--quiet); }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
button, .button { display: block; font-weight: 550; text-align: center; text-decoration: none; cursor: pointer; }
button:hover, .button:hover { border-color: var(--quiet); }
.primary { border-color: transparent; background: #4f46e5; color: #fff; }
.primary:hover { border-color: transparent; background: #4338ca; }
button.link { display: inline; width: auto; min-height: 0; padding: 0; border: 0; background: none; color: var(--accent); }
.pair { grid-template-columns: 1fr 1fr; gap: 12px; }
.or { display: flex; gap: 12px; align-items: center; font-size: 13px; }
.or::before, .or::after { content: ''; flex: 1; border-top: 1px solid var(--line); }
.problem {
  padding: 10px 12px; border-radius: 7px; color: var(--problem); font-size: 14px;
  background: color-mix(in srgb, var(--problem) 9%, transparent);
}
.note { font-size: 13px; }
code, .code { font-family: ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
code { padding: 1px 5px; border: 1px solid var(--line); border-radius: 5px; background: var(--page); font-size: 13px; }
.code { font-size: 20px; letter-spacing: 0.15em; text-align: center; text-transform: uppercase; }
dl { border: 1px solid var(--line); border-radius: 8px; font-size: 14px; }
dl > div { display: grid; grid-template-columns: 96px 1fr; gap: 12px; padding: 10px 14px; }
dl > div + div { border-top: 1px solid var(--line); }
`;
