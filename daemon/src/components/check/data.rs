//! Checks on components whose content is all in the call.

use std::collections::HashSet;

use pleat_protocol::component::props::{
    CONSOLE_LINES, Chart, ChartType, Console, Links, MAX_CODE_LEN, MAX_SERIES, MAX_STATUSES, Question, State,
    StatusList, Table,
};
use url::Url;

use crate::components::conform::{LARGEST_NUMBER, Remarks};

pub fn table(table: &mut Table) -> Result<(), String> {
    let columns = table.headers.len();
    for (index, row) in table.rows.iter_mut().enumerate() {
        if row.len() > columns {
            return Err(format!(
                "rows[{index}] has {} cells, and must have at most {columns}, as headers has.",
                row.len()
            ));
        }
        row.resize(columns, String::new());
    }
    Ok(())
}

pub fn chart(chart: &mut Chart) -> Result<(), String> {
    let (mut series, mut places) = (HashSet::new(), HashSet::new());
    chart.stacked &= matches!(chart.r#type, ChartType::Bar | ChartType::Area);
    for (index, point) in chart.points.iter().enumerate() {
        series.insert(&point.series);
        let number = point.x.parse::<f64>().ok().filter(|x| x.abs() < LARGEST_NUMBER);
        let is_new = places.insert((&point.series, number.map_or(point.x.clone(), |x| x.to_string())));
        let problem = match chart.r#type {
            _ if series.len() > MAX_SERIES => {
                &format!("series is one too many: a chart has at most {MAX_SERIES}")
            }
            ChartType::Scatter if number.is_none() => "x must be a number in a scatter chart, such as 12.5",
            ChartType::Scatter => continue,
            _ if !is_new => "x is repeated within its series. Combine the two, or give each its own series",
            ChartType::Pie if series.len() > 1 => "series must be the same throughout a pie. Leave it out",
            ChartType::Pie if point.y < 0.0 => "y must not be negative in a pie. Use a bar chart",
            _ => continue,
        };
        return Err(format!("points[{index}].{problem}."));
    }
    if chart.r#type == ChartType::Pie && chart.points.iter().all(|point| point.y == 0.0) {
        return Err("points must add up to more than zero in a pie.".into());
    }
    Ok(())
}

pub fn links(links: &mut Links) -> Result<(), String> {
    for (index, link) in links.items.iter_mut().enumerate() {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let url = Url::parse(&link.url).ok().filter(is_plain).ok_or_else(|| {
            format!("items[{index}].url must be an http or https address with no user or password, such as \"https://example.com/\".")
        })?;
        // In its ASCII form, which no other host can be made to resemble.
        link.host = url.authority().into();
        link.url = url.into();
    }
    Ok(())
}

pub fn question(question: &mut Question) -> Result<(), String> {
    let mut labels = HashSet::new();
    if let Some(index) =
        question.options.iter().position(|option| option.label.is_empty() || !labels.insert(&option.label))
    {
        return Err(format!("options[{index}].label must differ from the others, and not be empty."));
    }
    match (&question.suggested, question.options.first()) {
        (Some(suggested), Some(first)) if !labels.contains(suggested) => {
            Err(format!("suggested must be the label of an option, such as {:?}.", first.label))
        }
        _ => Ok(()),
    }
}

pub fn statuses(list: &mut StatusList, remarks: &mut Remarks) {
    let count = |state: State| (state, list.items.iter().filter(|item| item.state == state).count());
    let worst_first = [State::Failed, State::Warn, State::Running, State::Waiting, State::Ok, State::Skipped];
    list.tally = worst_first.map(count).into_iter().filter(|(_, count)| *count > 0).collect();
    remarks.note_dropped(thin_statuses(list, MAX_STATUSES), "item");
}

/// Rows that need no attention go first. Returns how many went.
pub fn thin_statuses(list: &mut StatusList, most: usize) -> usize {
    let is_quiet = |state| matches!(state, State::Ok | State::Skipped);
    let before = list.items.len();
    let mut room = most.saturating_sub(list.items.iter().filter(|item| !is_quiet(item.state)).count());
    list.items
        .retain(|item| !is_quiet(item.state) || room.checked_sub(1).inspect(|left| room = *left).is_some());
    list.items.truncate(most);
    before - list.items.len()
}

pub fn console(console: &mut Console, remarks: &mut Remarks) {
    /// What a terminal would be left showing.
    fn last_writing(line: &str) -> &str {
        line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default()
    }
    let lines: Vec<_> = console.text.lines().map(last_writing).collect();
    let fits = |lines: &mut dyn Iterator<Item = &&str>, most: usize, mut room: usize| {
        lines
            .take(most)
            .take_while(|line| room.checked_sub(line.len() + 1).inspect(|left| room = *left).is_some())
            .count()
    };
    let (first, last) = CONSOLE_LINES;
    if fits(&mut lines.iter(), first + last, MAX_CODE_LEN + 1) == lines.len() {
        return console.text = lines.join("\n");
    }
    let (start, rest) = lines.split_at(fits(&mut lines.iter(), first, MAX_CODE_LEN / 5));
    let (gap, end) = rest.split_at(rest.len() - fits(&mut rest.iter().rev(), last, MAX_CODE_LEN / 5 * 4));
    remarks.note_dropped(gap.len(), "line");
    // One enormous line must not leave nothing to see.
    let glimpse = gap
        .last()
        .filter(|_| end.is_empty())
        .map(|line| &line[line.ceil_char_boundary(line.len().saturating_sub(MAX_CODE_LEN / 2))..]);
    console.text = [start, &["…"], glimpse.as_slice(), end].concat().join("\n");
}
