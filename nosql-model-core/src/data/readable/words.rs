//! The words of the samples, as lists with `|` between their items. Every person and product is made up.

/// The item at `position`, counting round and round.
pub(super) fn pick(list: &str, position: usize) -> &str {
    list.split('|').cycle().nth(position).unwrap_or_default()
}

pub(super) const MAP_KEYS: [&str; 2] = ["primary", "secondary"];

// The two lengths have no common factor, so whole names are slow to repeat.
pub(super) const WHOLE_NAMES: usize = 13 * 11;
pub(super) const FIRST_NAMES: &str = "Amara|Jonas|Mei|Rafael|Priya|Tomas|Leila|Owen|Sofia|Kenji|Nadia|Felix|Ingrid";
pub(super) const LAST_NAMES: &str = "Okafor|Lindqvist|Tanaka|Moreira|Nair|Novak|Haddad|Pryce|Romano|Weber|Castillo";

// In step with each other.
pub(super) const CITIES: &str = "Lisbon|Hamburg|Osaka|Toronto|Nairobi|Lyon|Austin";
pub(super) const COUNTRIES: &str = "Portugal|Germany|Japan|Canada|Kenya|France|United States";
pub(super) const COUNTRY_CODES: &str = "PT|DE|JP|CA|KE|FR|US";

pub(super) const STREETS: &str = "Mill Lane|Harbour Road|Cedar Avenue|Station Street|Orchard Way";
pub(super) const TOPICS: &str = "baking|cycling|gardening|travel|music|photography|woodwork|astronomy|chess|running";
pub(super) const CATEGORIES: &str = "Kitchen|Outdoors|Home office|Clothing|Garden|Lighting";

// In step with each other.
pub(super) const GOODS: &str = "Cast iron skillet|Trail backpack|Oak desk lamp|Merino sweater|Steel watering can|\
    Linen apron|Camping stove|Cork desk mat|Rain jacket|Pruning shears";
pub(super) const DESCRIPTIONS: &str = "Seasoned and ready for the hob or the oven.|Holds 28 litres, with a rain cover.|\
    Solid oak, with a warm dimmable bulb.|A fine knit that washes well.|Galvanised, with a brass rose.|\
    Stonewashed, with two deep pockets.|Boils a litre in four minutes.|Wipes clean and lies flat.|\
    Taped seams, and packs into its pocket.|Hardened blades that can be replaced.";

// In step with each other, and with the topics.
pub(super) const HEADLINES: &str = "A first sourdough loaf|Cycling the coast in five days|What to plant in shade|\
    Night trains worth taking|Learning the cello at forty|Better photos in flat light|Building a simple bookshelf|\
    Finding Saturn from a balcony|Three openings for beginners|From the sofa to ten kilometres";
pub(super) const SENTENCES: &str = "It takes flour, water, salt and more patience than I expected.|\
    We rode about 80 km a day, and had the wind behind us for most of it.|\
    Ferns and hostas have done well along the north wall.|You board after dinner and wake up in another country.|\
    The first month was hard on the neighbours.|An overcast sky is kinder to faces than the sun.|\
    Four boards and a free weekend are enough.|A small telescope shows the rings on a clear night.|\
    Take the centre, bring out your pieces and castle early.|Start slower than feels useful, three times a week.";

pub(super) const REMARKS: &str = "Thanks, this is just what I needed.|I tried it last week and it worked well.|\
    Could you say more about the second step?|Good point, I hadn't thought of that.|Saving this for the weekend.|\
    We did much the same last year.|How long did it take you?";
pub(super) const REVIEWS: &str = "Well made, and it arrived a day early.|Does the job, though it's smaller than I thought.|\
    I've used it daily for a month with no trouble.|The box was damaged, but support sorted it out.|Good for the price.|\
    My second one; the first was a gift.|The colour is darker than in the photos.|Easy to clean, and sturdy.|\
    It took two weeks to come, but was worth it.|I would buy it again.";
