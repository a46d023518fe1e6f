//! A chart, with its legend, its exact values on demand, and its data as a table.

mod data;
mod plot;
mod scale;

use std::rc::Rc;

use pleat_protocol::component::props::{Chart, ChartType, Table};
use sycamore::{
    prelude::*,
    web::{
        events::{blur, keydown, pointerdown, pointerleave, pointermove},
        tags::{div, path, svg, text},
    },
};
use web_sys::{Element, KeyboardEvent, PointerEvent, wasm_bindgen::JsCast};

use self::{
    data::{Data, Stop},
    plot::{Layout, Plot, marker},
};
use super::{Kept, label, numbers, press, table, toolbar};
use crate::view::{on_resize, redraw, select, set_if_changed, styled};

pub fn view(chart: Chart, kept: Kept) -> View {
    let data = Rc::new(Data::of(&chart));
    let is_pie = chart.r#type == ChartType::Pie;
    let names: Vec<_> =
        if is_pie { data.stops.iter().map(|stop| stop.name.clone()).collect() } else { data.series.clone() };
    let entry = |(series, name): (usize, &String)| {
        let (flipped, asked) = (name.clone(), name.clone());
        let toggle = press("tool-button legend", move || kept.flip(&flipped));
        let words = label(if name.is_empty() { "Unnamed" } else { name });
        View::from(
            toggle
                .attr("aria-pressed", move || (!kept.is_flipped(&asked)).to_string())
                .children((swatch(series), words)),
        )
    };
    let mut tools: Vec<_> = names.iter().enumerate().filter(|_| names.len() > 1).map(entry).collect();
    tools.extend([styled("caption", ()), kept.other_way("Data")]);
    let shown = select(move || {
        (0..names.len()).filter(|&it| names.len() == 1 || !kept.is_flipped(&names[it])).collect::<Vec<_>>()
    });
    let chart = Rc::new(chart);
    let draw = move |as_table| match as_table {
        true => table::view(as_rows(&chart), Kept::default()),
        false => drawing(chart.clone(), data.clone(), shown),
    };
    (redraw(move || kept.is_other_way.get(), draw), toolbar(tools)).into()
}

fn swatch(series: usize) -> View {
    let mark = path()
        .attr("class", "dots")
        .attr("data-series", series.to_string())
        .attr("d", marker(series, 6.0, 6.0));
    svg()
        .attr("class", "swatch-mark")
        .attr("viewBox", "0 0 12 12")
        .attr("aria-hidden", "true")
        .children(mark)
        .into()
}

fn as_rows(chart: &Chart) -> Table {
    let has_series = chart.points.iter().any(|point| point.series.is_some());
    let row = |cells: [String; 3]| {
        cells.into_iter().enumerate().filter(|(at, _)| has_series || *at != 1).map(|it| it.1).collect()
    };
    let headers = row([
        chart.x_title.clone().unwrap_or("x".into()),
        "Series".into(),
        chart.unit.clone().unwrap_or("y".into()),
    ]);
    let rows = chart
        .points
        .iter()
        .map(|it| row([it.x.clone(), it.series.clone().unwrap_or_default(), it.y.to_string()]));
    Table { headers, rows: rows.collect() }
}

fn drawing(chart: Rc<Chart>, data: Rc<Data>, shown: ReadSignal<Vec<usize>>) -> View {
    let (width, active, node) = (create_signal(320.0), create_signal(None::<usize>), create_node_ref());
    let plot = {
        let (chart, data) = (chart.clone(), data.clone());
        select(move || {
            Layout { chart: &chart, data: &data, shown: &shown.get_clone(), width: width.get() }.plot()
        })
    };
    let point_at = move |event: PointerEvent| {
        let corner = node.get().unchecked_into::<Element>().get_bounding_client_rect();
        let (x, y) = (f64::from(event.client_x()) - corner.x(), f64::from(event.client_y()) - corner.y());
        let Plot { spots, reach, .. } = plot.get_clone();
        let distance = |stop: &usize| ((spots[*stop].0 - x) * reach.0).hypot((spots[*stop].1 - y) * reach.1);
        set_if_changed(active, (0..spots.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))));
    };
    let last = data.stops.len().saturating_sub(1);
    let step = move |event: KeyboardEvent| {
        active.set(Some(match (event.key().as_str(), active.get()) {
            ("ArrowRight" | "ArrowDown", Some(stop)) => (stop + 1).min(last),
            ("ArrowLeft" | "ArrowUp", Some(stop)) => stop.saturating_sub(1),
            ("ArrowRight" | "ArrowDown" | "Home", _) => 0,
            ("ArrowLeft" | "ArrowUp" | "End", _) => last,
            _ => return,
        }));
        event.prevent_default();
    };
    let spot = move || plot.get_clone().spots.into_iter().nth(active.get()?);
    let picture = svg()
        .attr("aria-hidden", "true")
        .attr("width", "100%")
        .attr("height", move || plot.get_clone().height.to_string())
        .children((
            path().attr("class", "spot").attr("d", move || spot().map(|it| it.2)),
            redraw(move || plot.get_clone(), marks),
        ));
    let (unit, x_title, kind) = (chart.unit.clone(), chart.x_title.clone(), chart.r#type.word());
    let is_pie = chart.r#type == ChartType::Pie;
    let values = move |stop: Option<usize>| {
        let shown = if is_pie { vec![0] } else { shown.get_clone() };
        Some(readout(data.stops.get(stop?)?, &data.series, &shown, chart.unit.as_deref()))
    };
    let tip = create_node_ref();
    let tooltip = div()
        .class("tooltip")
        .attr("role", "status")
        .r#ref(tip)
        .children(redraw(move || active.get(), values));
    let style = tip.get().unchecked_into::<web_sys::HtmlElement>().style();
    create_effect(move || {
        let Some((x, y, _)) = spot() else { return };
        for (name, value) in [
            ("--x", x.min(width.get())),
            ("--y", y.min(10_000.0)),
            ("--flips", f64::from(x > width.get() / 2.0)),
        ] {
            _ = style.set_property(name, &value.to_string());
        }
    });
    let area = div()
        .class("plot")
        .r#ref(node)
        .attr("role", "group")
        .attr("tabindex", "0")
        .attr("aria-label", format!("A {kind} chart. The arrow keys read out its values."))
        .on(pointermove, point_at)
        .on(pointerdown, point_at)
        .on(pointerleave, move |event: PointerEvent| {
            _ = (event.pointer_type() == "mouse").then(|| active.set(None))
        })
        .on(blur, move |_| _ = active.is_alive().then(|| active.set(None)))
        .on(keydown, step)
        .children((picture, tooltip));
    follow_width(node.get().unchecked_into(), width);
    let caption =
        |class, words: Option<String>| words.filter(|_| !is_pie).map(|words| styled(class, label(&words)));
    (caption("axis-title", unit), area, caption("axis-title across", x_title)).into()
}

fn marks(Plot { paths, texts, .. }: Plot) -> Vec<View> {
    let paths = paths.into_iter().map(|(class, series, outline)| {
        View::from(path().attr("class", class).attr("data-series", series.to_string()).attr("d", outline))
    });
    let texts = texts.into_iter().map(|(anchor, x, y, words)| {
        View::from(
            text()
                .attr("text-anchor", anchor)
                .attr("x", format!("{x:.1}"))
                .attr("y", format!("{y:.1}"))
                .children(words),
        )
    });
    paths.chain(texts).collect()
}

fn readout(stop: &Stop, names: &[String], shown: &[usize], unit: Option<&str>) -> View {
    let row = |&series: &usize| {
        let amount =
            styled("amount", label(&numbers::with_unit(numbers::exact((*stop.values.get(series)?)?), unit)));
        Some(View::from(div().children((
            (names.len() > 1).then(|| swatch(series)),
            label(names.get(series)?),
            " ",
            amount,
        ))))
    };
    (styled("tooltip-name", label(&stop.name)), shown.iter().filter_map(row).collect::<Vec<_>>()).into()
}

fn follow_width(element: Element, width: Signal<f64>) {
    let measured = element.clone();
    let measure = move || {
        if measured.client_width() > 0 {
            set_if_changed(width, measured.client_width().into());
        }
    };
    on_resize(&[&element], Box::new(measure));
}
