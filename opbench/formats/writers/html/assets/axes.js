// Chooses an axis' range and ticks. A tick is a value and the lines of its label.

const GAP_BETWEEN_TICKS = 12;

// As in Plotly, the range of a logarithmic axis is in powers of ten.
function rangeOf(values, isLog, margin = 0.05) {
  const places = values.map((value) => (isLog ? Math.log10(value) : value)).filter(Number.isFinite);
  const [low, high] = [Math.min, Math.max].map((pick) => places.reduce((a, b) => pick(a, b), places[0] ?? 0));
  const padding = Math.max((high - low) * margin, isLog ? 0.01 : high === low ? 0.5 : 0);
  return [low - padding, high + padding];
}

function evenValues(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((each) => each * power * count >= (high - low) * 0.999);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

// Returns sets of round values, from the finest to the coarsest.
function roundValues([low, high], isLog) {
  const even = (from, to) => [8, 5, 3, 2].map((count) => evenValues(from, to, count));
  if (!isLog) return even(low, high);
  if (high - low < 0.8) return even(10 ** low, 10 ** high);
  const powers = Array.from({ length: Math.ceil(high - low) + 1 }, (_, index) => Math.floor(low) + index);
  const multiples = (digits, every = 1) =>
    powers.filter((power) => power % every === 0).flatMap((power) => digits.map((digit) => Number(`${digit}e${power}`)));
  return [multiples([1, 2, 5]), multiples([1, 3]), multiples([1]), multiples([1], 2), multiples([1], 3)];
}

function timeTicks(range, isLog) {
  return roundValues(range, isLog).map((values) => values.map((us) => [us, [timeText(us)]]));
}

// Both sides of 1 count upwards: a ratio of 0.5 reads "2x faster".
function ratioTicks([low, high]) {
  return roundValues([0, Math.max(-low, high)], true).map((values) => {
    const factors = values.filter((factor) => factor > 1);
    return [
      ...factors.map((factor) => [1 / factor, [`${rounded(factor)}x`, "faster"]]).reverse(),
      [1, ["1x"]],
      ...factors.map((factor) => [factor, [`${rounded(factor)}x`, "slower"]]),
    ];
  });
}

// Takes the first set of ticks that has room. If none has, it thins out the last.
function axisOf(choices, range, isLog, pixels, isUpright = false) {
  const placeOf = ([value]) => (((isLog ? Math.log10(value) : value) - range[0]) / (range[1] - range[0])) * pixels;
  const sizeOf = ([, lines]) => (isUpright ? LINE_HEIGHT : Math.max(...lines.map(widthOf))) + GAP_BETWEEN_TICKS;
  const spaced = (ticks) => {
    const kept = [];
    for (const tick of ticks) {
      const last = kept.at(-1);
      if (!last || placeOf(tick) - placeOf(last) >= (sizeOf(tick) + sizeOf(last)) / 2) kept.push(tick);
    }
    return kept;
  };
  const start = isUpright ? LINE_HEIGHT / 2 : 0; // A label at the very foot would touch the other axis' first.
  const inView = choices.map((ticks) => ticks.filter((tick) => placeOf(tick) >= start && placeOf(tick) <= pixels));
  const ticks = inView.find((each) => spaced(each).length === each.length) ?? spaced(inView.at(-1));
  return {
    type: isLog ? "log" : "linear",
    range,
    tickvals: ticks.map(([value]) => value),
    ticktext: ticks.map(([, lines]) => forPlotly(lines)),
    tickangle: 0,
    ticklabeloverflow: "allow",
    gridcolor: colour("line"),
    zeroline: false,
    fixedrange: true,
  };
}
