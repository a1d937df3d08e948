//! Text that suits a field's name. The serial number picks the person or thing, so a name and its email agree.

use super::words::{self, pick};
use crate::data::Rng;
use crate::data::values::room;
use crate::model::Field;

/// Text of at least this average size is prose, whatever its name.
const PROSE_BYTES: f64 = 100.0;
const MOST_TOKEN_BYTES: usize = 48;
const PEOPLE: &str = "user customer author person account guest member player employee owner seller buyer profile \
                      contact student patient driver agent operator";
const GOODS: &str = "product item line variant lot part listing";

/// The lower-case words of a name: `first` and `name` for `firstName` or `first_name`.
pub(super) struct Name(Vec<String>);

impl Name {
    pub fn of(name: &str) -> Self {
        let (mut spaced, mut after_lower) = (String::new(), false);
        for c in name.chars() {
            spaced.extend((after_lower && c.is_uppercase()).then_some('_'));
            spaced.push(c.to_ascii_lowercase());
            after_lower = c.is_lowercase();
        }
        Self(spaced.split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    /// Whether one of its words is among these, or is the plural of one.
    pub fn has(&self, words: &str) -> bool {
        let is = |own: &str, word| own.strip_prefix(word).is_some_and(|rest| ["", "s", "es"].contains(&rest));
        words.split(' ').any(|word| self.0.iter().any(|own| is(own, word)))
    }

    /// `Security event`.
    fn title(&self) -> String {
        let mut title = self.0.join(" ");
        if let Some(first) = title.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        title
    }
}

/// Text within the field's greatest size. If the field `identifies` records, it differs with the serial number.
pub(super) fn text(entity: &str, field: &Field, identifies: bool, serial: usize, rng: &mut Rng) -> String {
    let (entity, room) = (Name::of(entity), room(field));
    let mut of = |serial| suiting(&entity, field, serial, rng);
    let clipped = |text: &str, room| text[..text.floor_char_boundary(room)].trim_end().to_owned();
    let text = clipped(&of(serial), room);
    if !identifies || (0..serial).all(|earlier| clipped(&of(earlier), room) != text) {
        return text;
    }
    let suffix = serial.to_string();
    clipped(&(clipped(&text, room.saturating_sub(suffix.len())) + &suffix), room)
}

fn suiting(entity: &Name, field: &Field, serial: usize, rng: &mut Rng) -> String {
    let name = Name::of(&field.name);
    let (first, last) = (pick(words::FIRST_NAMES, serial), pick(words::LAST_NAMES, serial));
    let slug = |text: &str| text.to_ascii_lowercase().replace(' ', "-");
    let size = field.size.map(|size| size.bytes());
    let mut hex = |length: usize| (0..length).map(|_| format!("{:x}", rng.below(16))).collect::<String>();
    let is = |words| name.has(words);
    // The domains, telephone numbers and addresses are those that are set aside for examples.
    match () {
        () if is("email mail") => {
            format!("{}.{}@example.{}", slug(first), slug(last), pick("com|org|net", serial / words::WHOLE_NAMES))
        }
        () if is("phone mobile fax") => format!("+1202555{:04}", 100 + serial % 100),
        () if is("ip") => format!("203.0.113.{}", 1 + (serial * 37 + 16) % 253),
        () if is("domain host hostname") => format!("{}.example.com", pick(words::TOPICS, serial)),
        () if is("image photo avatar thumbnail preview attachment") => format!("https://example.com/{}.jpg", hex(8)),
        () if is("url link website") => format!("https://example.com/{}", slug(pick(words::HEADLINES, serial))),
        () if is("path") => format!("/{}", slug(pick(words::HEADLINES, serial))),
        () if is("slug") => slug(pick(words::HEADLINES, serial)),
        () if is("hash password token secret fingerprint digest key") => {
            hex(size.map_or(32, |size| size as usize).clamp(8, MOST_TOKEN_BYTES))
        }
        () if is("username handle nickname login") => format!("{}_{}", slug(first), &slug(last)[..1]),
        () if is("firstname first given") => first.to_owned(),
        () if is("lastname surname last family") => last.to_owned(),
        () if is("postal zip postcode") => format!("{}", 10_115 + serial * 1_371 % 80_000),
        () if is("currency") => pick("EUR|USD|GBP", serial).to_owned(),
        () if is("language locale") => pick("en|de|pt|ja", serial).to_owned(),
        () if is("id sku code number reference ref confirmation") => {
            let stem = name.0.first().filter(|_| name.0.len() > 1 || is("sku")).or(entity.0.first());
            let stem: String = stem.map_or("", String::as_str).chars().take(3).collect();
            format!("{}-{}", stem.to_ascii_uppercase(), 1001 + serial)
        }
        () if is("street") => street(serial),
        () if is("address") => format!("{}, {}", street(serial), pick(words::CITIES, serial)),
        () if is("city town location") => pick(words::CITIES, serial).to_owned(),
        () if is("country") && room(field) <= 3 => pick(words::COUNTRY_CODES, serial).to_owned(),
        () if is("country") => pick(words::COUNTRIES, serial).to_owned(),
        () if is("region zone") => pick("North|South|East|West", serial).to_owned(),
        () if is("color colour") => pick("navy|olive|red|grey|white", serial).to_owned(),
        () if is("size") => pick("M|L|S|XL", serial).to_owned(),
        () if is("status state") => pick("active|pending|closed", serial).to_owned(),
        () if is("action event") => pick("sign_in|update_profile|export_data|sign_out", serial).to_owned(),
        () if is("scope role permission") => pick("read|write|admin", serial).to_owned(),
        () if is("company manufacturer brand vendor") => format!("{last} & Co"),
        () if is("tag hashtag topic keyword category") => pick(words::TOPICS, serial).to_owned(),
        () if is("bio") => format!(
            "{first} lives in {} and writes about {}.",
            pick(words::CITIES, serial),
            pick(words::TOPICS, serial)
        ),
        () if is("description") && entity.has(GOODS) => pick(words::DESCRIPTIONS, serial).to_owned(),
        () if is("text body content message") && entity.has("review rating complaint") => {
            pick(words::REVIEWS, serial).to_owned()
        }
        () if is("comment") || (is("text body content message") && entity.has("comment message reply")) => {
            pick(words::REMARKS, serial).to_owned()
        }
        () if is("text body content message description detail summary note about")
            || size.is_some_and(|size| size >= PROSE_BYTES) =>
        {
            pick(words::SENTENCES, serial).to_owned()
        }
        () if is(PEOPLE) || is("signed by") || (is("name") && entity.has(PEOPLE)) => format!("{first} {last}"),
        () if is("name title label subject headline") => label(entity, &name, serial),
        () => format!("{} {}", name.title(), serial + 1),
    }
}

/// What a record of the entity is called.
fn label(entity: &Name, name: &Name, serial: usize) -> String {
    match () {
        () if entity.has(GOODS) => pick(words::GOODS, serial).to_owned(),
        () if entity.has("tag label topic channel") => pick(words::TOPICS, serial).to_owned(),
        () if entity.has("category department") => pick(words::CATEGORIES, serial).to_owned(),
        () if entity.has("device") => pick("Work laptop|Phone|Kitchen tablet|Home desktop", serial).to_owned(),
        () if entity.has("location site warehouse store hotel office") => {
            format!("{} {}", pick(words::CITIES, serial), pick("Central|Harbour|North|Riverside", serial))
        }
        () if entity.has("address") => pick("Home|Work|Parents", serial).to_owned(),
        () if entity.has(PEOPLE) && name.has("title") => pick("Dr|Prof", serial).to_owned(),
        () if name.has("title subject headline") || entity.has("video article post book episode") => {
            pick(words::HEADLINES, serial).to_owned()
        }
        () => format!("{} {}", entity.title(), serial + 1),
    }
}

fn street(serial: usize) -> String {
    format!("{} {}", 3 + serial * 17 % 90, pick(words::STREETS, serial))
}

/// The text of a `json` field.
pub(super) fn document(name: &Name, serial: usize, room: usize) -> String {
    let text = if name.has("address") {
        format!(r#"{{"city":"{}","street":"{}"}}"#, pick(words::CITIES, serial), street(serial))
    } else {
        format!(r#"{{"revision":{},"source":"{}"}}"#, 1 + serial % 4, pick("web|mobile|import", serial))
    };
    [text.as_str(), "{}"].into_iter().find(|text| text.len() <= room).unwrap_or("0").to_owned()
}
