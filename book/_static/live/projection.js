// A projection that the reader turns, and the entropy that it leaves in the labels.

import { eigenvalues, entropy, spectrum } from "live/spectra";
import { ORDERS, clamp, drag, format, mount, range, slider, ticks } from "live/widgets";

const FIRST = -45;
const ANGLES = range(181, (i) => FIRST + i);
const BINS = 60;
const [LOW, HIGH] = [0.65, 1]; // bits
const CLASSES = ["first", "second"];

const markup = (extent, handle) => `
<div class="panels projection-panels">
  <div>
    <p class="title">The sample, and a line</p>
    <div class="plot framed" data-part="plane">
      <svg viewBox="${-extent} ${-extent} ${2 * extent} ${2 * extent}" role="img"
           aria-label="Two classes in five vertical stripes, and the line onto which they are projected">
        <g transform="scale(1 -1)">
          <g data-part="points"></g>
          <g data-part="line">
            <path class="rule" d="M${-handle} 0H${handle}"/>
            <circle class="handle" cx="${handle}" r=".22"/><circle class="handle" cx="${-handle}" r=".22"/>
          </g>
        </g>
      </svg>
    </div>
  </div>
  <div>
    <p class="title">The classes along the line</p>
    <div class="plot framed strip">
      <svg viewBox="0 -1 ${BINS} 2" preserveAspectRatio="none" data-part="histogram" role="img"
           aria-label="A histogram of each class along the line"></svg>
    </div>
  </div>
  <div>
    <p class="title">Bits left in the labels, by angle</p>
    <div class="plot curve"><div class="axes" data-part="graph">
      <svg role="img" aria-label="The conditional entropy of the labels against the angle">
        ${ticks(
          [
            [0.25, "0°, horizontal"],
            [0.75, "90°, vertical"],
          ],
          [0.7, 0.8, 0.9, 1].map((y) => [(y - LOW) / (HIGH - LOW), y]),
        )}
        <svg viewBox="${FIRST} ${-HIGH} 180 ${HIGH - LOW}" preserveAspectRatio="none" style="overflow: visible">
          <polyline class="rule" transform="scale(1 -1)" data-part="curve"/>
        </svg>
        <g data-part="marks"></g>
      </svg>
    </div></div>
  </div>
</div>
<p class="reading" role="status">
  <b data-part="winner"></b> wins
  <small>Least: <span data-part="least"></span> bits, at <span data-part="best"></span>°.
    Your line: <span data-part="bits"></span>.</small>
</p>
<div class="sliders" data-part="sliders"></div>
<p class="help">Turn the line by either handle, then raise α and watch the valley at 0° fill in.
  <span class="keys">The sliders answer to the arrow keys.</span></p>`;

export default function start({ figure, points, labels, sigma }) {
  // Half the side of the plane, which holds every point and every projection of one.
  const extent = 0.2 + Math.max(...points.map((point) => Math.hypot(...point)));
  const parts = mount(figure, markup(extent, extent - 0.45));
  const angle = slider(parts.sliders, "Angle", ANGLES, 30, draw, "°");
  const alpha = slider(
    parts.sliders,
    "Order α",
    ORDERS.filter((order) => order >= 1),
    1.01,
    draw,
  );

  const direction = (degrees) => [Math.cos, Math.sin].map((f) => f((degrees * Math.PI) / 180));
  function project(degrees) {
    const [cos, sin] = direction(degrees);
    return points.map(([x, y]) => x * cos + y * sin);
  }

  // The spectra of K and of K ∘ L serve every order. K ∘ L has a block for each class.
  const spectra = ANGLES.map((degrees) => {
    // CEML's metric has trace 2, so a projection stretches by √2.
    const mapped = project(degrees).map((along) => [Math.SQRT2 * along, 0]);
    const blocks = [0, 1].map((label) => mapped.filter((_, i) => labels[i] === label));
    return [[mapped], blocks].map((sets) =>
      spectrum(sets.flatMap((set) => eigenvalues(set, sigma))),
    );
  });

  function turnTo(degrees) {
    angle.value = clamp(Math.round(degrees), FIRST, ANGLES.at(-1));
    draw();
  }

  const fromShares = (shares) => shares.map((share) => (2 * share - 1) * extent);
  function turnTowards(shares) {
    const [x, y] = fromShares(shares);
    turnTo((((Math.atan2(y, x) * 180) / Math.PI - FIRST + 360) % 180) + FIRST);
  }
  drag(parts.plane, {
    grabs(shares, reach, isFinger) {
      const [x, y] = fromShares(shares),
        [cos, sin] = direction(angle.value);
      return !isFinger || Math.abs(y * cos - x * sin) < 2 * extent * reach;
    },
    move: turnTowards,
    tap: turnTowards,
  });
  const slideTo = ([share]) => turnTo(FIRST + 180 * share);
  drag(parts.graph, {
    grabs: ([share], reach, isFinger) =>
      !isFinger || Math.abs(share - (angle.value - FIRST) / 180) < reach,
    move: slideTo,
    tap: slideTo,
  });

  function drawHistogram() {
    const counts = CLASSES.map(() => range(BINS, () => 0));
    project(angle.value).forEach((along, i) => {
      counts[labels[i]][clamp(Math.floor((BINS * (along / extent + 1)) / 2), 0, BINS - 1)]++;
    });
    const tallest = 1.1 * Math.max(...counts.flat());
    const bar = (label) => (count, bin) =>
      `<rect class="${CLASSES[label]}" x="${bin}" y="${label ? 0 : -count / tallest}" width=".85" height="${count / tallest}"/>`;
    parts.histogram.innerHTML = counts.flatMap((row, label) => row.map(bar(label))).join("");
  }

  function draw() {
    const bits = spectra.map(
      ([alone, joint]) => entropy(joint, alpha.value) - entropy(alone, alpha.value),
    );
    const here = angle.value - FIRST,
      best = bits.indexOf(Math.min(...bits));
    const at = (i, x, y) => `${x}="${i / 1.8}%" ${y}="${(100 * (HIGH - bits[i])) / (HIGH - LOW)}%"`;
    parts.line.setAttribute("transform", `rotate(${angle.value})`);
    parts.curve.setAttribute(
      "points",
      ANGLES.map((degrees, i) => `${degrees},${bits[i]}`).join(" "),
    );
    parts.marks.innerHTML = `<circle class="handle" ${at(here, "cx", "cy")} r="7"/>
      <circle class="least" ${at(best, "cx", "cy")} r="4"/>
      <text class="least" ${at(best, "x", "y")} dy="1.6em" text-anchor="middle">least</text>`;
    drawHistogram();
    parts.winner.textContent = Math.abs(ANGLES[best]) < 45 ? "Horizontal" : "Vertical";
    parts.least.textContent = bits[best].toFixed(3);
    parts.best.textContent = format(ANGLES[best]);
    parts.bits.textContent = bits[here].toFixed(3);
  }

  // The classes differ in shape as well as in colour.
  const mark = ([x, y], i) =>
    labels[i]
      ? `<rect class="point second" x="${x - 0.07}" y="${y - 0.07}" width=".14" height=".14"/>`
      : `<circle class="point first" cx="${x}" cy="${y}" r=".08"/>`;
  parts.points.innerHTML = points.map(mark).join("");
  draw();
}
