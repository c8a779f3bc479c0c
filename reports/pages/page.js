"use strict";

const body = document.querySelector("tbody");
const rows = [...body.rows];
rows.forEach((row, index) => {
  row.cells[0].textContent = row.cells[0].dataset.number = index + 1;
});

// Numbers sort largest first, since those are the worst. Empty cells always come last.
function sortBy(header) {
  const cellOf = (row) => row.cells[header.cellIndex];
  const isNumeric = rows.some((row) => "number" in cellOf(row).dataset);
  const first = isNumeric && header.cellIndex > 0 ? "descending" : "ascending";
  const other = first === "ascending" ? "descending" : "ascending";
  const order = header.getAttribute("aria-sort") === first ? other : first;
  for (const each of header.parentElement.cells) each.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);

  const collator = new Intl.Collator(undefined, { numeric: true });
  const numberOf = (cell) => Number(cell.dataset.number.replace("inf", "Infinity"));
  const compare = (a, b) => {
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
    const rising = isNumeric ? numberOf(a) - numberOf(b) : collator.compare(a.textContent, b.textContent);
    return order === "ascending" ? rising : -rising;
  };
  const sorted = document.createDocumentFragment();
  for (const row of [...rows].sort((a, b) => compare(cellOf(a), cellOf(b)))) sorted.append(row);
  body.append(sorted);
}
for (const header of document.querySelectorAll("thead th")) header.onclick = () => sortBy(header);

document.querySelector("input").oninput = ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
};

const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

// The values at which to draw grid lines, and where any value lies between the first and the last.
function axisFor(values, isLogarithmic) {
  if (isLogarithmic) {
    // The lowest line stands for zero and all that is smaller.
    const top = Math.ceil(Math.log10(Math.max(largest(values), 1)));
    const least = Math.floor(Math.log10(Math.min(smallest(values.filter((value) => value > 0)), 1)));
    const step = Math.ceil((top - Math.max(least, -8) + 1) / 4);
    const bottom = top - 4 * step;
    const lines = [0, 1, 2, 3, 4].map((i) => 10 ** (bottom + i * step));
    const label = (value) => (value === lines[0] ? "\u2264" : "") + (Math.abs(Math.log10(value)) > 3 ? value.toExponential(0) : Number(value.toPrecision(1)));
    return { lines, label, place: (value) => Math.max(0, (Math.log10(value) - bottom) / (top - bottom)) };
  }
  const [low, high] = [Math.min(smallest(values), 0), Math.max(largest(values), 1)];
  const power = 10 ** Math.floor(Math.log10(high - low));
  const step = Math.max(1, [0.5, 1, 2, 5].find((factor) => factor * power * 4 >= high - low) * power);
  const lines = [];
  for (let i = Math.floor(low / step); i <= Math.ceil(high / step); ++i) lines.push(i * step);
  return { lines, label: String, place: (value) => (value - lines[0]) / (lines.at(-1) - lines[0]) };
}

function plot(figure) {
  const canvas = figure.querySelector("canvas");
  const series = [...figure.querySelectorAll("[data-values]")].map((span) => ({
    span,
    values: JSON.parse(span.dataset.values).map((row) => row.filter((value) => value !== null)),
  }));
  const limits = figure.dataset.limit ? [Number(figure.dataset.limit)] : [];
  const axis = axisFor([...series.flatMap(({ values }) => values.flat()), ...limits], figure.dataset.scale === "log");
  const margin = { left: 64, edge: 10 };
  const rowWidth = () => (canvas.clientWidth - margin.left) / rows.length;

  function draw() {
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const pen = canvas.getContext("2d");
    const color = (name) => getComputedStyle(canvas).getPropertyValue(name);
    const y = (value) => margin.edge + (1 - axis.place(value)) * (canvas.clientHeight - 2 * margin.edge);
    const rule = (value, name) => {
      pen.fillStyle = color(name);
      pen.fillRect(margin.left, Math.round(y(value)), canvas.clientWidth, 1);
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
    for (const value of axis.lines) {
      rule(value, "--line");
      pen.fillStyle = color("--muted");
      pen.fillText(axis.label(value), margin.left - 8, y(value));
    }
    for (const limit of limits) rule(limit, "--bad");
    // The first series is drawn last, to lie on top.
    for (const { span, values } of [...series].reverse()) {
      pen.fillStyle = getComputedStyle(span).color;
      const width = rowWidth();
      values.forEach((row, index) => {
        const size = Math.min(6, Math.max(2, width / row.length));
        row.forEach((value, channel) => {
          const x = margin.left + width * (index + 0.1 + (0.8 * (channel + 0.5)) / row.length);
          pen.fillRect(x - size / 2, y(value) - size / 2, size, size);
        });
      });
    }
  }
  draw();
  addEventListener("resize", draw);

  canvas.onpointermove = ({ offsetX }) => {
    const index = Math.floor((offsetX - margin.left) / rowWidth());
    if (!rows[index]) return;
    const parts = series.filter(({ values }) => values[index].length).map(({ span, values }) => {
      const [low, high] = [smallest(values[index]), largest(values[index])];
      return `${span.textContent} ${low === high ? low : `${low} to ${high}`}`;
    });
    figure.querySelector("output").textContent = [`#${index + 1} ${rows[index].cells[1].textContent}`, ...parts].join("; ");
  };
}
document.querySelectorAll("figure").forEach(plot);
