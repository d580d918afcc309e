import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";

type Props = {
  title: string;
  /** The values, each with the label of its place on the axis. A value of null is a gap. */
  points: [label: string, value: number | null][];
  percent?: boolean;
};

const HEIGHT = 190;

export function Chart({ title, points, percent }: Props) {
  const holder = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = holder.current;
    if (!element) return;
    const colour = (name: "color" | "borderColor" | "accentColor") => () => getComputedStyle(element)[name];
    const lines = { stroke: colour("borderColor"), width: 1 };
    const axis = { stroke: colour("color"), grid: lines, ticks: lines };
    const plot = new uPlot(
      {
        width: element.clientWidth,
        height: HEIGHT,
        legend: { show: false },
        cursor: { show: false },
        scales: {
          x: { time: false, range: [-0.5, points.length - 0.5] },
          y: { range: (_plot, low, high) => (percent ? [0, 100] : [Math.min(low, 0), Math.max(high * 1.1, 1)]) },
        },
        axes: [
          {
            ...axis,
            size: 30,
            space: 70,
            incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500],
            values: (_plot, at) => at.map((x) => points[x]?.[0] ?? ""),
          },
          { ...axis, values: (_plot, at) => at.map((y) => `${y}${percent ? "%" : ""}`) },
        ],
        series: [
          {},
          { stroke: colour("accentColor"), width: 2, spanGaps: true, points: { fill: colour("accentColor") } },
        ],
      },
      [points.map((_, index) => index), points.map(([, value]) => value)],
      element,
    );
    const resized = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    resized.observe(element);
    return () => {
      resized.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify(points)]);
  const known = points.flatMap(([, value]) => (value === null ? [] : [+value.toFixed(2)]));
  const gist = known.length ? `from ${known[0]} to ${known.at(-1)}` : "nothing yet";
  return (
    <figure class="card">
      <figcaption>{title}</figcaption>
      <div class="chart" ref={holder} role="img" aria-label={`${title}: ${gist}`} />
    </figure>
  );
}
