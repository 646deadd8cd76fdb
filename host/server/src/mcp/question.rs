//! A run's request as a person sees it, and what their reply does.

use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction, JsonObject, ProtocolVersion};
use serde_json::Value;
use stepwell::text::excerpt;
use stepwell::{Answer, Error, Name, Refusal, Request, Run};

use super::form::{self, Form};
use super::hub::{Fault, Hub};

const PROMPT_BYTES: usize = 16 << 10;
/// A client that replies by itself would otherwise be asked for ever.
const MOST_TRIES: u32 = 3;

pub struct Question {
    /// The request's id.
    pub request: String,
    message: String,
    /// The kinds that may still be the answer's. Of several, the person first picks one.
    forms: Vec<(Name, Form)>,
    tries: u32,
    /// Why the last reply was refused.
    complaint: Option<String>,
}

pub enum Next {
    /// The request was answered, or has closed meanwhile.
    GoOn,
    Ask(Box<Question>),
    /// It stays open, for this reason.
    Leave(String),
}

impl Question {
    pub fn new(run: &Run, mut request: Request, version: Option<ProtocolVersion>) -> Self {
        form::add_schemas(&mut request, &run.workflow().outline());
        let (workflow, Request { id, step, .. }) = (run.workflow().name(), &request);
        let message =
            format!("`{workflow}` asks (step `{step}`, request {id} of run {}):\n{}", run.id(), prompt(&request));
        let has_lists = version.is_some_and(|version| version >= ProtocolVersion::V_2025_11_25);
        let fit = |form: Form| if has_lists { form } else { form.without_lists() };
        let forms = request.answers.iter().map(|kind| (kind.clone(), fit(Form::new(&request, kind)))).collect();
        Self { request: request.id, message, forms, tries: 0, complaint: None }
    }

    pub fn params(&self) -> ElicitRequestParams {
        let complaint = self.complaint.as_ref().map(|why| format!("\n\nThat answer was refused: {why}"));
        let requested_schema = match &self.forms[..] {
            [(_, only)] => only.schema(),
            several => form::choice(several.iter().map(|(kind, _)| kind)),
        };
        let message = printable(&format!("{}{}", self.message, complaint.unwrap_or_default()));
        ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema }
    }

    /// Only `accept` can answer. The answer names its request, so a late one never ends the next.
    pub async fn settle(mut self, result: ElicitResult, run: &Run, hub: &Hub) -> Result<Next, Fault> {
        let content = match (result.action, result.content) {
            (ElicitationAction::Accept, Some(Value::Object(content))) => content,
            (ElicitationAction::Accept, _) => JsonObject::new(),
            (ElicitationAction::Decline, _) => return Ok(declined()),
            _ => return Ok(Next::Leave("the person closed the question without answering".into())),
        };
        let answer = match &self.forms[..] {
            [(kind, form)] => form.read(content).map(|fields| Answer::new(&**kind, fields)),
            _ => {
                let is_picked = |kind: &Name| content.get(form::CHOICE).is_some_and(|picked| *picked == **kind);
                let Some(picked) = self.forms.iter().position(|(kind, _)| is_picked(kind)) else {
                    return Ok(self.again("it is none of the choices"));
                };
                let forms = vec![self.forms.swap_remove(picked)];
                return Ok(Next::Ask(Self { forms, complaint: None, ..self }.into()));
            }
        };
        let Some(answer) = answer else { return Ok(declined()) };
        if let Err(Fault(why)) = hub.admit() {
            return Ok(Next::Leave(format!("the person's answer was not taken: {why}")));
        }
        match run.send(answer.to(&self.request)).await {
            Err(Error::Refused(Refusal::Invalid(why))) => Ok(self.again(&why)),
            Ok(()) | Err(Error::Refused(_)) => Ok(Next::GoOn),
            Err(error) => Err(error.into()),
        }
    }

    fn again(self, why: &str) -> Next {
        let (tries, why) = (self.tries + 1, excerpt(why, 1000));
        if tries == MOST_TRIES {
            return Next::Leave(format!("the person's answer was refused {tries} times: {why}"));
        }
        Next::Ask(Self { tries, complaint: Some(why), ..self }.into())
    }
}

fn declined() -> Next {
    Next::Leave("the person declined to answer".into())
}

fn prompt(request: &Request) -> String {
    let mut fields: JsonObject = request.payload.as_ref().and_then(|json| json.parse().ok()).unwrap_or_default();
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let head = fields.remove("prefix").as_ref().map(text).or(request.kind.as_deref().map(String::from));
    let head = head.unwrap_or_else(|| format!("It waits for {}.", request.answers.join(" or ")));
    let whole = fields.iter().fold(head, |lines, (name, value)| lines + &format!("\n{name}: {}", text(value)));
    if whole.len() <= PROMPT_BYTES {
        return whole;
    }
    // Nobody should approve a part in the belief that it is all.
    format!(
        "(This is only the start. `stepwell show` has all {} bytes.)\n{}",
        whole.len(),
        excerpt(&whole, PROMPT_BYTES)
    )
}

/// A step's words, with nothing that a client's terminal would act on or that reorders them.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let text = text.replace("\r\n", "\n");
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
}
