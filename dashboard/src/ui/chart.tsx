import { useState, type ReactNode } from 'react';
import type { Tone } from './text.tsx';

interface Series<Point> {
  name: string;
  tone: Tone;
  value: (point: Point) => number;
  total: string;
}

interface ChartProps<Point> {
  title: string;
  points: Point[];
  series: Series<Point>[];
  /** Each series on top of the one before. Otherwise it is in front of it, so the largest goes first. */
  stacked?: boolean;
  formatValue: (value: number) => string;
  formatPoint: (point: Point) => string;
}

/** The next round number whose half is whole too. */
function roundUp(value: number): number {
  const scale = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return ([2, 4, 6, 8].find((step) => step * scale >= value) ?? 10) * scale;
}

/** Bars over time. The legend gives the totals, or the values of the bar under the pointer. */
export function Chart<Point>(props: ChartProps<Point>): ReactNode {
  const { title, points, series, stacked, formatValue, formatPoint } = props;
  const [pointed, setPointed] = useState<Point>();
  const heights = points.map((point) =>
    series.reduce((height, { value }) => (stacked ? height + value(point) : Math.max(height, value(point))), 0),
  );
  const top = roundUp(Math.max(...heights));
  const ticks = [0, Math.floor(points.length / 2), -1].flatMap((index) => points.at(index) ?? []);
  return (
    <figure className="card chart">
      <figcaption className="stack tight">
        <div className="row spread">
          <strong>{title}</strong>
          <small>{pointed && formatPoint(pointed)}</small>
        </div>
        <div className="legend">
          {series.map(({ name, tone, value, total }) => (
            <span key={name} className={`status ${tone}`}>
              {name} <strong>{pointed ? formatValue(value(pointed)) : total}</strong>
            </span>
          ))}
        </div>
      </figcaption>
      <div className="plot" aria-hidden>
        <div className="scale">
          {[top, top / 2, 0].map((value) => (
            <span key={value}>{formatValue(value)}</span>
          ))}
        </div>
        <div className={stacked ? 'bars stacked' : 'bars'} onPointerLeave={() => setPointed(undefined)}>
          {points.map((point, index) => (
            <div key={index} onPointerEnter={() => setPointed(point)}>
              {series
                .filter(({ value }) => value(point) > 0)
                .map(({ name, tone, value }) => (
                  <span key={name} className={tone} style={{ height: `${(value(point) / top) * 100}%` }} />
                ))}
            </div>
          ))}
        </div>
        <div className="ticks">
          {ticks.map((point, index) => (
            <span key={index}>{formatPoint(point)}</span>
          ))}
        </div>
      </div>
    </figure>
  );
}

export function Sparkline({ values }: { values: number[] }): ReactNode {
  const top = Math.max(...values, 1);
  return (
    <span className="sparkline" aria-hidden>
      {values.map((value, index) => (
        <span key={index} style={{ height: `${(value / top) * 100}%` }} />
      ))}
    </span>
  );
}
