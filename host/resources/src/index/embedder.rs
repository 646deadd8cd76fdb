//! Text as a dense vector, from another resource.

use serde::Deserialize;
use serde_json::json;
use stepwell::{Lent, OpenError, ResourceCall, StepError};
use text_splitter::{ChunkConfig, ChunkSizer, TextSplitter};
use tokio::sync::OnceCell;

use super::aside;

/// A token is at least a byte, so this fits a context of 512 tokens whatever the text.
const DEFAULT_PIECE: usize = 500;
/// The mean of more would be near to nothing in particular.
const MOST_PIECES: usize = 16;
const PIECES_A_CALL: usize = 32;
const MOST_DIMENSIONS: usize = 8192;
/// Stored indexes depend on this never changing.
const SAMPLE: &str = "Seven steps lead down to the well, where 42 green frogs wait for rain.";

pub struct Embedder {
    pub name: String,
    resource: Lent,
    piece: usize,
    sample: OnceCell<Vec<f32>>,
}

struct Bytes;

impl ChunkSizer for Bytes {
    fn size(&self, chunk: &str) -> usize {
        chunk.len()
    }
}

impl Embedder {
    pub fn new(resource: Lent, name: String, piece: Option<usize>) -> Result<Self, OpenError> {
        let piece = piece.unwrap_or(DEFAULT_PIECE);
        if !(16..=1 << 20).contains(&piece) {
            return Err("`embed_size` must be a number of bytes from 16 to 1048576".into());
        }
        Ok(Self { name, resource, piece, sample: OnceCell::new() })
    }

    /// The vector of a fixed sentence. It tells models apart, which their names and sizes do not.
    pub async fn sample(&self, call: &ResourceCall) -> Result<&[f32], StepError> {
        let ask = async || Ok::<_, StepError>(self.ask(&[SAMPLE], call).await?.remove(0));
        Ok(self.sample.get_or_try_init(ask).await?)
    }

    /// A text that is too long for the model gets the mean of its pieces. None may be blank.
    pub async fn embed(&self, texts: Vec<String>, call: &ResourceCall) -> Result<Vec<Vec<f32>>, StepError> {
        let (dimensions, piece) = (self.sample(call).await?.len(), self.piece);
        let mut sums = vec![vec![0.0; dimensions]; texts.len()];
        let pieces = aside(move || split(&texts, piece)).await;
        for pieces in pieces.chunks(PIECES_A_CALL) {
            let texts: Vec<&str> = pieces.iter().map(|(_, text)| &**text).collect();
            for ((owner, text), vector) in pieces.iter().zip(self.ask(&texts, call).await?) {
                if vector.len() != dimensions {
                    return Err(self.misfit(&format!("vectors of {dimensions} numbers, and then of {}", vector.len())));
                }
                sums[*owner].iter_mut().zip(vector).for_each(|(sum, x)| *sum += x * text.len() as f32);
            }
        }
        Ok(sums)
    }

    /// One vector of length 1 for each text.
    async fn ask(&self, texts: &[&str], call: &ResourceCall) -> Result<Vec<Vec<f32>>, StepError> {
        #[derive(Deserialize)]
        struct Reply {
            vectors: Vec<Vec<f64>>,
        }
        let mut call = call.onward("embed", json!({ "texts": texts }));
        // The vectors never reach the step, so its limit is not theirs.
        call.result_size = (PIECES_A_CALL * MOST_DIMENSIONS * 64) as u64;
        let reply = self.resource.call(call).await.map_err(|mut error| {
            error.message = format!("the embedder `{}`: {}", self.name, error.message);
            error
        })?;
        let reply = reply.parse::<Reply>().ok().filter(|reply| reply.vectors.len() == texts.len());
        let unit = |vector: Vec<f64>| {
            let length = vector.iter().map(|x| x * x).sum::<f64>().sqrt();
            if !length.is_normal() || vector.len() > MOST_DIMENSIONS {
                return Err(self.misfit(&format!("a vector that is zero, or has over {MOST_DIMENSIONS} numbers")));
            }
            Ok(vector.iter().map(|x| (x / length) as f32).collect())
        };
        reply.ok_or_else(|| self.misfit("other than one vector for each text"))?.vectors.into_iter().map(unit).collect()
    }

    fn misfit(&self, what: &str) -> StepError {
        StepError::permanent("bad-reply", format!("the embedder `{}` gave {what}", self.name))
    }
}

/// Each piece, with the number of its text.
fn split(texts: &[String], piece: usize) -> Vec<(usize, String)> {
    let splitter = TextSplitter::new(ChunkConfig::new(piece).with_sizer(Bytes));
    let mut pieces = Vec::new();
    for (owner, text) in texts.iter().map(|text| text.trim()).enumerate() {
        let start = &text[..text.floor_char_boundary(piece * MOST_PIECES)];
        pieces.extend(splitter.chunks(start).take(MOST_PIECES).map(|piece| (owner, piece.into())));
    }
    pieces
}
